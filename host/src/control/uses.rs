//! Roles, and the typed views of its data that they give a host task.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use stencl_manifest::Element;

use super::engine::Claims;
use super::graph::Role;
use super::store::{HostBlock, UNSEEN};
use super::{Shared, Tile};
use crate::Error;
use crate::cl::HostMemory;
use crate::elements::{elements, elements_mut};
use crate::pool::Lease;

/// The role of data that is only read: `In<T>` in a [`Kernel`](crate::Kernel)'s signature, and
/// `In(&tile)` for a host task, which then gets a `&[T]`.
#[derive(Debug)]
pub struct In<T>(pub T);

/// The role of data that is overwritten whole. Nothing is transferred for it, so what is not
/// written is left unspecified. A host task gets a `&mut [T]`.
#[derive(Debug)]
pub struct Out<T>(pub T);

/// The role of data that is read and changed. A host task gets a `&mut [T]` for a tile, and a
/// `&mut S` for a [`Shared`] value.
#[derive(Debug)]
pub struct InOut<T>(pub T);

/// The data of a host task: `In(&tile)`, `Out(&tile)`, `InOut(&tile)`, `InOut(&shared)`, or a tuple
/// of up to eight of those, or a `Vec` of one kind. Only this crate implements it.
pub trait Uses<'a> {
    #[doc(hidden)]
    type Held: Held;

    #[doc(hidden)]
    fn claim(self, claims: &mut Claims<'a>) -> Result<Self::Held, Error>;
}

/// A task's data, owned so that it can wait for its turn on another thread.
pub trait Held: Send + 'static {
    type Guard<'g>;
    type View<'v>;

    fn lock(&self) -> Self::Guard<'_>;
    fn view<'v>(guard: &'v mut Self::Guard<'_>) -> Self::View<'v>;
}

pub(crate) type Views<'v, H> = <H as Held>::View<'v>;

pub struct Reading<T>(HostBlock, PhantomData<T>);
pub struct Writing<T>(HostBlock, PhantomData<T>);
pub struct ReadGuard<'g>(RwLockReadGuard<'g, Lease<HostMemory>>);
pub struct WriteGuard<'g>(RwLockWriteGuard<'g, Lease<HostMemory>>);

impl<T> Reading<T> {
    pub(crate) fn new(block: HostBlock) -> Self {
        Self(block, PhantomData)
    }
}

impl<T> Writing<T> {
    pub(crate) fn new(block: HostBlock) -> Self {
        Self(block, PhantomData)
    }
}

impl<T: Element> Held for Reading<T> {
    type Guard<'g> = ReadGuard<'g>;
    type View<'v> = &'v [T];

    fn lock(&self) -> ReadGuard<'_> {
        ReadGuard(self.0.read().expect(UNSEEN))
    }

    fn view<'v>(guard: &'v mut ReadGuard) -> &'v [T] {
        elements(&guard.0)
    }
}

impl<T: Element> Held for Writing<T> {
    type Guard<'g> = WriteGuard<'g>;
    type View<'v> = &'v mut [T];

    fn lock(&self) -> WriteGuard<'_> {
        WriteGuard(self.0.write().expect(UNSEEN))
    }

    fn view<'v>(guard: &'v mut WriteGuard) -> &'v mut [T] {
        elements_mut(&mut guard.0)
    }
}

macro_rules! tile_roles {
    ($($role:ident $held:ident)*) => {$(
        impl<'a, T: Element, const D: usize> Uses<'a> for $role<&'a Tile<T, D>> {
            type Held = $held<T>;

            fn claim(self, claims: &mut Claims<'a>) -> Result<$held<T>, Error> {
                claims.on_host(&self.0.store, Role::$role).map($held::new)
            }
        }
    )*};
}

tile_roles!(In Reading Out Writing InOut Writing);

/// Empty once [`Shared::into_inner`] has taken the value.
pub struct Value<S>(Arc<Mutex<Option<S>>>);

impl<S: Send + 'static> Held for Value<S> {
    type Guard<'g> = MutexGuard<'g, Option<S>>;
    type View<'v> = &'v mut S;

    fn lock(&self) -> Self::Guard<'_> {
        self.0.lock().expect(UNSEEN)
    }

    fn view<'v>(guard: &'v mut Self::Guard<'_>) -> &'v mut S {
        guard.as_mut().expect("the value is taken after its last task")
    }
}

impl<'a, S: Send + 'static> Uses<'a> for InOut<&'a Shared<S>> {
    type Held = Value<S>;

    fn claim(self, claims: &mut Claims<'a>) -> Result<Value<S>, Error> {
        claims.value(&self.0.engine, self.0.cell)?;
        Ok(Value(self.0.value.clone()))
    }
}

impl<H: Held> Held for Vec<H> {
    type Guard<'g> = Vec<H::Guard<'g>>;
    type View<'v> = Vec<H::View<'v>>;

    fn lock(&self) -> Self::Guard<'_> {
        self.iter().map(H::lock).collect()
    }

    fn view<'v>(guards: &'v mut Self::Guard<'_>) -> Self::View<'v> {
        guards.iter_mut().map(H::view).collect()
    }
}

impl<'a, U: Uses<'a>> Uses<'a> for Vec<U> {
    type Held = Vec<U::Held>;

    fn claim(self, claims: &mut Claims<'a>) -> Result<Self::Held, Error> {
        self.into_iter().map(|uses| uses.claim(claims)).collect()
    }
}

macro_rules! tuples {
    ($(($($T:ident $index:tt)+))*) => {$(
        impl<$($T: Held),+> Held for ($($T,)+) {
            type Guard<'g> = ($($T::Guard<'g>,)+);
            type View<'v> = ($($T::View<'v>,)+);

            fn lock(&self) -> Self::Guard<'_> {
                ($(self.$index.lock(),)+)
            }

            fn view<'v>(guards: &'v mut Self::Guard<'_>) -> Self::View<'v> {
                ($($T::view(&mut guards.$index),)+)
            }
        }

        impl<'a, $($T: Uses<'a>),+> Uses<'a> for ($($T,)+) {
            type Held = ($($T::Held,)+);

            fn claim(self, claims: &mut Claims<'a>) -> Result<Self::Held, Error> {
                Ok(($(self.$index.claim(claims)?,)+))
            }
        }
    )*};
}

tuples! {
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}
