//! Keeps a static binary from loading the machine's modules for looking up names. They belong to the
//! machine's own C library, and crash a program that holds another version of it.

use std::ffi::{c_char, c_int};

/// It must be called before there is a second thread.
#[allow(unsafe_code, reason = "no crate wraps this function of glibc")]
pub fn use_built_in_lookups() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: Both texts end in a zero and last for ever, and no other thread looks up a name yet.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
