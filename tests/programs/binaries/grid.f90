! A module procedure and a main program.
module grid
contains
  subroutine solve(n)
    print *, n
  end subroutine
end module

program weather
  use grid
  call solve(3)
end program
