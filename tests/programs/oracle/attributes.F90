! Sets one clean-up callback through C's interface and then one through Fortran's. The later one must run first.
module callbacks
  use iso_c_binding
  implicit none
  integer :: order = 0
contains
  subroutine from_fortran(comm, key, value, extra, error)
    integer :: comm, key, error
    integer(c_intptr_t) :: value, extra
    order = 10 * order + 2
    error = 0
  end subroutine

  integer(c_int) function from_c() bind(c)
    order = 10 * order + 1
    from_c = 0
  end function
end module

program attributes
  use callbacks
  implicit none
  include 'mpif.h'
  interface
    integer(c_int) function create_key(copy, delete, key, extra) bind(c, name='MPI_Comm_create_keyval')
      import
      type(c_funptr), value :: copy, delete
      integer(c_int) :: key
      type(c_ptr), value :: extra
    end function
    integer(c_int) function set_attribute(comm, key, value) bind(c, name='MPI_Comm_set_attr')
      import
      integer(c_int), value :: comm, key
      type(c_ptr), value :: value
    end function
  end interface
  integer :: key, error
  integer(MPI_ADDRESS_KIND) :: zero = 0

  call MPI_Init(error)
  error = create_key(c_null_funptr, c_funloc(from_c), key, c_null_ptr)
  error = set_attribute(MPI_COMM_SELF, key, c_null_ptr)
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, from_fortran, key, zero, error)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, zero, error)
  call MPI_Finalize(error)
  if (order == 21) print '(a)', 'passed'
end program
