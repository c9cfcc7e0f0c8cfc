! Ten each of alltoallw and the neighbourhood collectives, blocking and non-blocking, on a ring, through the binding
! that MPIF_H, USE_MPI or MPI_F08 selects. Takes 3 ranks or more, so that a rank's two neighbours differ.
program neighbours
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
  integer, parameter :: most = 16
  integer :: rank, ranks, step, error, beside(2), ones(most), twos(most), places(most), bytes(most), i
  integer, volatile :: sent(2 * most), got(2 * most)
  integer(kind=MPI_ADDRESS_KIND) :: addresses(most)
  logical :: blocking
  HANDLE(MPI_Comm) :: ring
  HANDLE(MPI_Datatype) :: apart, spread_out(most), integers(most)
  HANDLE(MPI_Request) :: request

  call MPI_Init(error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call require(ranks >= 3 .and. ranks <= most, 'the number of ranks')
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  beside = modulo([rank - 1, rank + 1], ranks)
  ! Not a Cartesian ring, which MPICH's mpi_f08 refuses in MPI_Neighbor_alltoallw.
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, beside, [1, 1], 2, beside, [1, 1], MPI_INFO_NULL, .false., ring, error)

  ! The w forms send the words i and i + most, and receive them side by side.
  call MPI_Type_vector(2, 1, most, MPI_INTEGER, apart, error)
  call MPI_Type_commit(apart, error)
  spread_out = apart
  integers = MPI_INTEGER
  ones = 1
  twos = 2
  places = [(i, i = 0, most - 1)]
  bytes = 4 * places
  addresses = bytes

  do step = 1, 20
    blocking = mod(step, 2) == 1
    sent = [(word(rank, i), i = 1, 2 * most)]
    call exchange_with_all()
    call gather_from_neighbours()
    call exchange_with_neighbours()
  end do

  call MPI_Type_free(apart, error)
  call MPI_Comm_free(ring, error)
  call MPI_Finalize(error)
  if (rank == 0) print '(a)', 'passed'

contains

  pure integer function word(from, place)
    integer, intent(in) :: from, place
    word = 10000 * step + 100 * from + place
  end function

  subroutine exchange_with_all()
    integer, volatile :: doubled(most)
    doubled = 2 * bytes
    if (blocking) then
      call MPI_Alltoallw(sent, ones, bytes, spread_out, got, twos, doubled, integers, MPI_COMM_WORLD, error)
    else
      call MPI_Ialltoallw(sent, ones, bytes, spread_out, got, twos, doubled, integers, MPI_COMM_WORLD, request, error)
    end if
    call expect([(word(i, rank + 1), word(i, rank + 1 + most), i = 0, ranks - 1)], 'alltoallw')
  end subroutine

  subroutine gather_from_neighbours()
    if (blocking) then
      call MPI_Neighbor_allgather(sent, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, error)
    else
      call MPI_Ineighbor_allgather(sent, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, request, error)
    end if
    call expect([word(beside(1), 1), word(beside(2), 1)], 'neighbor_allgather')
    if (blocking) then
      call MPI_Neighbor_allgatherv(sent, 1, MPI_INTEGER, got, ones, places, MPI_INTEGER, ring, error)
    else
      call MPI_Ineighbor_allgatherv(sent, 1, MPI_INTEGER, got, ones, places, MPI_INTEGER, ring, request, error)
    end if
    call expect([word(beside(1), 1), word(beside(2), 1)], 'neighbor_allgatherv')
  end subroutine

  ! The neighbour below sends its second block upwards, and the one above its first downwards.
  subroutine exchange_with_neighbours()
    integer(kind=MPI_ADDRESS_KIND), volatile :: doubled(most)
    if (blocking) then
      call MPI_Neighbor_alltoall(sent, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, error)
    else
      call MPI_Ineighbor_alltoall(sent, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, request, error)
    end if
    call expect([word(beside(1), 2), word(beside(2), 1)], 'neighbor_alltoall')
    if (blocking) then
      call MPI_Neighbor_alltoallv(sent, ones, places, MPI_INTEGER, got, ones, places, MPI_INTEGER, ring, error)
    else
      call MPI_Ineighbor_alltoallv(sent, ones, places, MPI_INTEGER, got, ones, places, MPI_INTEGER, ring, request, error)
    end if
    call expect([word(beside(1), 2), word(beside(2), 1)], 'neighbor_alltoallv')
    doubled = 2 * addresses
    if (blocking) then
      call MPI_Neighbor_alltoallw(sent, ones, addresses, spread_out, got, twos, doubled, integers, ring, error)
    else
      call MPI_Ineighbor_alltoallw(sent, ones, addresses, spread_out, got, twos, doubled, integers, ring, request, error)
    end if
    call expect([word(beside(1), 2), word(beside(1), 2 + most), word(beside(2), 1), word(beside(2), 1 + most)], &
                'neighbor_alltoallw')
  end subroutine

  subroutine expect(words, what)
    integer, intent(in) :: words(:)
    character(*), intent(in) :: what
    if (error == MPI_SUCCESS .and. .not. blocking) call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call require(error == MPI_SUCCESS .and. all(got(1:size(words)) == words), what)
    got = -1
  end subroutine

  subroutine require(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print '(2a)', 'FAILED: ', what
    error stop
  end subroutine
end program
