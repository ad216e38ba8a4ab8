//! Gives up the rights that were needed only to make a sandbox.

use std::path::Path;
use std::{fs, io};

use rustix::io::Errno;
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities,
};

use super::step;

/// Leaves the agent what it has in a plain container, and leaves programs an empty bounding set.
pub fn keep_only_the_agents() -> io::Result<()> {
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            // The kernel knows no more capabilities.
            Err(Errno::INVAL) if bit > 0 => break,
            removed => step("emptying the bounding set", removed)?,
        }
    }
    let kept = CapabilitySet::SETUID | CapabilitySet::SETGID | CapabilitySet::KILL;
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    step("dropping capabilities", set_capabilities(None, sets))
}

/// Docker's profile forbids mounting, so the container starts without it.
pub fn enter_apparmor_profile(profile: &str) -> io::Result<()> {
    // Before Linux 5.8, AppArmor had no folder of its own.
    let own = Path::new("/proc/self/attr/apparmor/current");
    let file = if own.exists() { own } else { Path::new("/proc/self/attr/current") };
    let enter = || {
        fs::write(file, format!("changeprofile {profile}"))?;
        // Some kernels stack the profile on `unconfined`. Programs then cannot signal each other.
        match fs::read_to_string(file)?.trim() {
            label if label.split(' ').next() == Some(profile) => Ok(()),
            label => Err(io::Error::other(format!("the kernel chose {label}"))),
        }
    };
    step(format_args!("entering the AppArmor profile {profile}"), enter())
}
