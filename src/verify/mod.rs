//! Verification: the interpreter and the emulators.
