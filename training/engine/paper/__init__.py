"""The experiments of Singh et al. 2017."""
