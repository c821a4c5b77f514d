! Nearly all the time is in the parallel loop of a module's procedure, which `step` calls.
module grid
contains
  subroutine relax(rows, total)
    integer rows, row, column
    real(8) total
    !$omp parallel do num_threads(2) reduction(+:total)
    do row = 1, rows
      do column = 1, 1000000
        total = total + sqrt(real(row + column, 8))
      end do
    end do
  end subroutine

  subroutine step(total)
    real(8) total
    call relax(100, total)
    print *, total
  end subroutine
end module

program solver
  use grid
  real(8) :: total = 0
  call step(total)
end program
