//! Mesa's printed NIR.
