//! The time machine: package indexes as they stood on a date.
