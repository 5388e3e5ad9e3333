//! Typed indices, and vectors that only they can index.

use std::marker::PhantomData;

/// A typed index.
pub trait Index: Copy {
    /// The index with this number.
    fn new(number: usize) -> Self;
    /// Its number.
    fn number(self) -> usize;
}

/// Declares an index newtype that prints as a prefix and its number.
macro_rules! index {
    ($(#[$doc:meta])* $name:ident($inner:ty), $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $inner);

        impl $crate::index::Index for $name {
            #[inline]
            fn new(number: usize) -> Self {
                Self(number as $inner)
            }
            #[inline]
            fn number(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    };
}
pub(crate) use index;

index!(
    /// A shader among the inputs of a study.
    ShaderId(u32), "shader"
);

/// A vector of `T` indexed by `I`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I: Index, T> Table<I, T> {
    /// A table with no entries.
    pub const EMPTY: Self = Self(Vec::new(), PhantomData);

    /// A table of `len` equal entries.
    pub fn filled(len: usize, value: T) -> Self
    where
        T: Clone,
    {
        Self(vec![value; len], PhantomData)
    }

    /// Appends an entry and returns its index.
    pub fn push(&mut self, value: T) -> I {
        self.0.push(value);
        I::new(self.0.len() - 1)
    }

    /// Makes it `len` entries long, with copies of `value` at the end.
    pub fn resize(&mut self, len: usize, value: T)
    where
        T: Clone,
    {
        self.0.resize(len, value);
    }

    /// Removes and yields the entries from `first` on.
    pub fn split_off(&mut self, first: I) -> impl Iterator<Item = T> {
        self.0.drain(first.number()..)
    }

    /// The index that the next entry will get.
    pub fn next_id(&self) -> I {
        I::new(self.0.len())
    }

    /// Every index, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + Clone + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    /// Every entry with its index.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.0.iter().enumerate().map(|(number, value)| (I::new(number), value))
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<It: IntoIterator<Item = T>>(values: It) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}

impl<I, T> std::ops::Deref for Table<I, T> {
    type Target = [T];
    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> std::ops::DerefMut for Table<I, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Index, T> std::ops::Index<I> for Table<I, T> {
    type Output = T;
    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.number()]
    }
}

impl<I: Index, T> std::ops::IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.number()]
    }
}

/// What `roots` reach in an acyclic graph of `count` nodes, each once and after its `inputs`, which go in order.
///
/// ```
/// use shirr::{extract::Item, index::post_order};
/// let inputs = [vec![Item(2), Item(1)], vec![Item(2)], vec![]];
/// assert_eq!(post_order(3, [Item(0)], |item| inputs[item.0 as usize].clone()), [Item(2), Item(1), Item(0)]);
/// ```
pub fn post_order<I: Index, Inputs: IntoIterator<Item = I>>(
    count: usize,
    roots: impl IntoIterator<Item = I>,
    mut inputs: impl FnMut(I) -> Inputs,
) -> Vec<I> {
    let (mut seen, mut order, mut path) = (vec![false; count], Vec::new(), Vec::new());
    let mut is_new = |node: &I| !std::mem::replace(&mut seen[node.number()], true);
    for root in roots {
        path.extend(Some(root).filter(&mut is_new).map(|root| (root, inputs(root).into_iter())));
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(&mut is_new) {
                Some(next) => path.push((next, inputs(next).into_iter())),
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}
