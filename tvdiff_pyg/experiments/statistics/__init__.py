"""The measurements of finished jobs, and the tests of significance on them."""
