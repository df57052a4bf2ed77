//! A kernel's loaded code, by variant: a list that only grows, so that looking up takes no lock.

use std::sync::OnceLock;

use anymetal_codegen::Variant;

pub(super) struct Variants<C>(OnceLock<Box<Node<C>>>);

struct Node<C> {
    variant: Variant,
    code: C,
    rest: Variants<C>,
}

impl<C> Variants<C> {
    pub(super) fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(super) fn get(&self, variant: &Variant) -> Option<&C> {
        let mut nodes = std::iter::successors(self.0.get(), |node| node.rest.0.get());
        nodes
            .find(|node| node.variant == *variant)
            .map(|node| &node.code)
    }

    /// Adds `code`, unless another thread has added the same variant meanwhile.
    pub(super) fn insert(&self, variant: &Variant, code: C) -> &C {
        let mut new = Some(Box::new(Node {
            variant: variant.clone(),
            code,
            rest: Self::new(),
        }));
        let mut list = self;
        loop {
            let node = list
                .0
                .get_or_init(|| new.take().expect("the search ends at the new node"));
            if node.variant == *variant {
                return &node.code;
            }
            list = &node.rest;
        }
    }
}

impl<C> Drop for Variants<C> {
    /// Unlinks the nodes one by one, since a long list would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut node) = next {
            next = node.rest.0.take();
        }
    }
}
