//! Typed indices, by which the parts of a graph refer to each other.

/// Where `item` is among `items`, to which it is added if need be.
pub(crate) fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

/// Declares a typed index into an arena.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The handle of the arena's item at `index`.
            pub fn new(index: usize) -> Self {
                Self(index.try_into().expect("arenas are limited far below 2^32 items"))
            }

            /// The position in the arena.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use handle;

handle! {
    /// A channel of an input port, a stage's result, or an iteration's state. A table is an image of
    /// a fixed size.
    ImageId
}

handle! {
    /// A stage. Producers have lower handles than their consumers.
    StageId
}

handle! {
    /// A run-time scalar.
    ArgumentId
}
