//! Refuses the system calls that Docker's seccomp profile allows only because the container has
//! SYS_ADMIN and SYS_CHROOT. A call must pass every filter, so what is left is the profile of a
//! container without capabilities.

use std::collections::BTreeMap;
use std::io;

use rustix::thread::{SecureComputingMode, secure_computing_mode};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, apply_filter,
};

use super::step;

/// One of the ways in which a program can call the kernel. Each numbers the older calls differently.
struct Abi {
    /// The name that the kernel gives it in a filter. `None` is the agent's own.
    audit_arch: Option<u32>,
    clone: i64,
    privileged: &'static [i64],
}

const NATIVE: Abi = Abi {
    audit_arch: None,
    clone: libc::SYS_clone,
    privileged: &[
        libc::SYS_bpf,
        libc::SYS_chroot,
        libc::SYS_fanotify_init,
        libc::SYS_lookup_dcookie,
        libc::SYS_mount,
        libc::SYS_name_to_handle_at,
        libc::SYS_perf_event_open,
        libc::SYS_quotactl,
        libc::SYS_setdomainname,
        libc::SYS_sethostname,
        libc::SYS_setns,
        libc::SYS_syslog,
        libc::SYS_umount2,
        libc::SYS_unshare,
    ],
};

/// Courses in assembly call the kernel with `int 0x80`. These are the same calls in the same order,
/// and then the older `umount`.
const I386: Abi = Abi {
    audit_arch: Some(0x4000_0003),
    clone: 120,
    privileged: &[357, 61, 338, 253, 21, 341, 336, 131, 121, 74, 346, 103, 52, 310, 22],
};

const IS_X86: bool = cfg!(target_arch = "x86_64");
const ABIS: &[Abi] = if IS_X86 { &[NATIVE, I386] } else { &[NATIVE] };
/// The x32 ABI has the native numbers, with this bit set.
const X32_BIT: i64 = 0x4000_0000;

/// Newer calls have the same number everywhere.
const NEWER_PRIVILEGED: [i64; 8] = [
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_quotactl_fd,
];
/// A later Docker may tie any call after Linux 6.7 to SYS_ADMIN, so those seem not to exist.
const RECENT: std::ops::Range<i64> = 457..512;
const NAMESPACE_FLAGS: [libc::c_int; 7] = [
    libc::CLONE_NEWCGROUP,
    libc::CLONE_NEWIPC,
    libc::CLONE_NEWNET,
    libc::CLONE_NEWNS,
    libc::CLONE_NEWPID,
    libc::CLONE_NEWUSER,
    libc::CLONE_NEWUTS,
];

/// A call's number, and the cases in which it is refused. With no case it always is.
type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// The filters that a sandbox gets once its mounts are made.
pub struct Filters(Vec<BpfProgram>);

impl Filters {
    /// Also refuses, from now on, the calls that the supervisor does not need either.
    pub fn prepare() -> io::Result<Self> {
        if !matches!(secure_computing_mode(), Ok(SecureComputingMode::Filter)) {
            return Err(io::Error::other("the container has no seccomp profile to build on"));
        }
        // A filter cannot read the flags of `clone3`. Libraries use `clone` where it is missing.
        let missing = |_: &Abi| Ok(always(RECENT.chain([libc::SYS_clone3])));
        Self::refusing(missing, libc::ENOSYS)?.apply()?;
        Self::refusing(privileged, libc::EPERM)
    }

    pub fn apply(&self) -> io::Result<()> {
        step("applying a seccomp filter", self.0.iter().try_for_each(|it| apply_filter(it)))
    }

    fn refusing(
        rules: impl Fn(&Abi) -> Result<Rules, BackendError>,
        errno: libc::c_int,
    ) -> io::Result<Self> {
        let programs = ABIS.iter().map(|abi| compile(abi, rules(abi)?, errno));
        step("compiling a seccomp filter", programs.collect::<Result<_, _>>()).map(Self)
    }
}

fn always(calls: impl IntoIterator<Item = i64>) -> Rules {
    calls.into_iter().map(|call| (call, Vec::new())).collect()
}

fn privileged(abi: &Abi) -> Result<Rules, BackendError> {
    let has_flag = |flag: libc::c_int| {
        let (size, flag) = (SeccompCmpArgLen::Dword, flag as u64);
        SeccompRule::new(vec![SeccompCondition::new(0, size, SeccompCmpOp::MaskedEq(flag), flag)?])
    };
    let mut rules = always(abi.privileged.iter().copied().chain(NEWER_PRIVILEGED));
    rules.insert(abi.clone, NAMESPACE_FLAGS.into_iter().map(has_flag).collect::<Result<_, _>>()?);
    Ok(rules)
}

fn compile(abi: &Abi, mut rules: Rules, errno: libc::c_int) -> Result<BpfProgram, BackendError> {
    if IS_X86 && abi.audit_arch.is_none() {
        rules.extend(rules.clone().into_iter().map(|(call, cases)| (call | X32_BIT, cases)));
    }
    let (refuse, arch) = (SeccompAction::Errno(errno as u32), std::env::consts::ARCH.try_into()?);
    let mut program =
        BpfProgram::try_from(SeccompFilter::new(rules, SeccompAction::Allow, refuse, arch)?)?;
    // A program starts by comparing the caller's ABI with the native one, and kills the caller if
    // they differ. On x86 each of the two ABIs has a program, which leaves the other's calls alone.
    if let [_, compare, otherwise, ..] = &mut program[..]
        && IS_X86
    {
        compare.k = abi.audit_arch.unwrap_or(compare.k);
        otherwise.k = libc::SECCOMP_RET_ALLOW;
    }
    Ok(program)
}
