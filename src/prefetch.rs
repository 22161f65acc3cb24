//! Thousands of jobs do not fit in the processor's cache, and it cannot foresee where the parts of each are.
//! A pass that does much for each job asks for the next one's parts while it works.

use branches::prefetch_read_data;

const CACHE_LINE_BYTES: usize = 64;
/// The processor follows a longer list by itself.
const MOST_BYTES: usize = 1024;
const NEAREST_CACHE: i32 = 0;

/// Starts to load `value`, and does not wait for it.
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, length) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value).min(MOST_BYTES));
    for offset in (0..length).step_by(CACHE_LINE_BYTES).chain(length.checked_sub(1)) {
        prefetch_read_data::<u8, NEAREST_CACHE>(start.wrapping_add(offset));
    }
}
