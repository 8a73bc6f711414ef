//! Growth keeps the items, on the heap, into a mapping and within one.

use bucketwise_pages::Pages;

#[test]
fn items_survive_growth_and_its_refusal() {
    let mut pages = Pages::<u32>::default();
    for len in [3, 1000, 600_001, 600_002, 3_000_000] {
        let used = pages.len();
        pages.grow(len, used).unwrap();
        assert_eq!(pages.len(), len);
        (used..len).for_each(|at| pages[at] += at as u32);
        for absurd in [usize::MAX / 16, usize::MAX] {
            assert!(pages.grow(absurd, len).is_err());
        }
        assert!(pages.iter().copied().eq(0..len as u32));
    }
}
