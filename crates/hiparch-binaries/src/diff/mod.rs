//! Compares two inventories or two catalogs.
