//! Judges whether the code in an inventory runs on given GPUs.
