! Ten each of allreduce, bcast, allgather and iallreduce, through the binding that MPIF_H, USE_MPI or MPI_F08 selects.
program bindings
#if defined(MPI_F08)
  use mpi_f08
#define HANDLE(kind) type(kind)
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifndef MPI_F08
#define HANDLE(kind) integer
#endif
#ifdef MPIF_H
  include 'mpif.h'
#endif
  integer :: rank, ranks, step, error, total, outgoing, blocks(16), i
  integer, volatile :: absolute, pending, incoming
  integer(kind=MPI_ADDRESS_KIND) :: address(1)
  HANDLE(MPI_Datatype) :: at_address
  HANDLE(MPI_Request) :: requests(3)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_Get_address(absolute, address(1), error)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, at_address, error)
  call MPI_Type_commit(at_address, error)

  do step = 1, 10
    total = step
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call require(error == MPI_SUCCESS .and. total == step * ranks, 'allreduce in place')

    absolute = step + rank
    call MPI_Bcast(MPI_BOTTOM, 1, at_address, 1, MPI_COMM_WORLD, error)
    call require(absolute == step + 1, 'bcast from MPI_BOTTOM')

    blocks(rank + 1) = step + rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, blocks, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
    call require(all(blocks(1:ranks) == [(step + i, i = 0, ranks - 1)]), 'allgather in place')

    pending = step
    outgoing = step
    call MPI_Irecv(incoming, 1, MPI_INTEGER, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, requests(1), error)
    call MPI_Iallreduce(MPI_IN_PLACE, pending, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(2), error)
    call MPI_Isend(outgoing, 1, MPI_INTEGER, mod(rank + 1, ranks), step, MPI_COMM_WORLD, requests(3), error)
    call complete(mod(step + rank, 9))
    call require(pending == step * ranks .and. incoming == step, 'iallreduce among messages')
  end do

  call MPI_Type_free(at_address, error)
  call MPI_Finalize(error)
  if (rank == 0) print '(a)', 'passed'

contains

  ! Uses one of the nine Wait and Test forms until no request is left.
  subroutine complete(form)
    integer, intent(in) :: form
    integer :: next, which, finished, indices(3)
    logical :: done
#ifdef MPI_F08
    type(MPI_Status) :: status
#else
    integer :: status(MPI_STATUS_SIZE)
#endif
    next = 1
    do while (next <= 3)
      if (requests(next) == MPI_REQUEST_NULL) then
        next = next + 1
        cycle
      end if
      select case (form)
      case (0)
        call MPI_Wait(requests(next), status, error)
      case (1)
        call MPI_Test(requests(next), done, MPI_STATUS_IGNORE, error)
      case (2)
        call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, error)
      case (3)
        call MPI_Testall(3, requests, done, MPI_STATUSES_IGNORE, error)
      case (4)
        call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE, error)
        call require_ended([which])
      case (5)
        call MPI_Testany(3, requests, which, done, status, error)
      case (6)
        call MPI_Waitsome(3, requests, finished, indices, MPI_STATUSES_IGNORE, error)
        call require_ended(indices(1:finished))
      case (7)
        call MPI_Testsome(3, requests, finished, indices, MPI_STATUSES_IGNORE, error)
      case default
        call MPI_Request_get_status(requests(next), done, status, error)
        if (done) call MPI_Wait(requests(next), MPI_STATUS_IGNORE, error)
      end select
      call require(error == MPI_SUCCESS, 'completing requests')
    end do
  end subroutine

  subroutine require_ended(indices)
    integer, intent(in) :: indices(:)
    call require(size(indices) > 0, 'an index')
#ifndef MPI_F08
    ! This is for the wrappers on Windows, which do not serve mpi_f08.
    call require(all(indices >= 1 .and. indices <= 3), 'indices that count from 1')
    call require(all(requests(indices) == MPI_REQUEST_NULL), 'indices of requests that have ended')
#endif
  end subroutine

  subroutine require(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print '(2a)', 'FAILED: ', what
    error stop
  end subroutine
end program
