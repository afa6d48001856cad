//! Faults that an example in a detector's TOML cannot show.
