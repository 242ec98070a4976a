"""Reading lines of print, in crops or in whole frames."""
