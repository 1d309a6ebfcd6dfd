//! Advice to the system on how to back memory.

/// Below this there is hardly room for a huge page.
#[cfg(target_os = "linux")]
const LEAST_BYTES: usize = 4 << 20;

/// Asks for huge pages for memory that is yet to be touched, which then fills two or three times as
/// fast, and spares a CPU's kernels up to a tenth of their time.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn prefer_huge(bytes: &mut [u8]) {
    #[cfg(target_os = "linux")]
    if bytes.len() >= LEAST_BYTES {
        // No system's pages are larger than this.
        let skipped = bytes.as_ptr().align_offset(64 << 10);
        let pages = &mut bytes[skipped..];
        // SAFETY: the range is borrowed, and this advice changes none of its bytes.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
    }
}
