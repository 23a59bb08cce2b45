! Units, and an array of a module that is never deallocated, stay reachable.
module grid
  real, allocatable :: cells(:, :)
end module

program heat
  use grid
  integer :: column
  allocate(cells(200, 200))
  !$omp parallel do
  do column = 1, 200
    cells(:, column) = column
  end do
  print '(F12.1)', sum(cells)
end program
