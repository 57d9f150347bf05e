! Calls whose values are known: test_signatures.py has them.
module scales
  integer, volatile :: sink
contains
  integer function weigh(n, x, k)
    integer, intent(in) :: n
    real(8), intent(in) :: x
    integer, value :: k
    weigh = n * k + int(x)
    sink = weigh
  end function

  subroutine label(text, row, n)
    character(*), intent(in) :: text
    integer, intent(in) :: n, row(n)
    sink = len_trim(text) + row(n)
  end subroutine
end module

program prog
  use scales
  sink = weigh(7, 2.5d0, 3)
  call label("hello", [4, 5], 2)
end program
