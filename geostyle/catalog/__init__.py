"""Style topics of product catalogs (Iqbal, Kovac and Aryafar 2018)."""
