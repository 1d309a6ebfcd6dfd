//! Types: each scalar becomes symbolic, and arrays, tuples and references keep their shape.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, Path, Type};

use super::Twin;
use crate::signature::{arguments_of, bare};

const PRIMITIVES: &[&str] = &[
    "bool", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64",
    "Fx",
];
const UNSUPPORTED: &[&str] =
    &["u128", "i128", "char", "str", "String", "Vec", "Option", "Result", "Box"];

impl Twin<'_> {
    pub(super) fn ty(&mut self, ty: &Type) -> TokenStream {
        let private = quote_spanned!(ty.span()=> ::stencl::__private);
        if let Some(arguments) = arguments_of(ty, "Window") {
            return quote!(#private::SymWindow<#(#arguments),*>);
        }
        match bare(ty) {
            Type::Infer(_) => quote!(_),
            Type::Array(array) => {
                let (element, length) = (self.ty(&array.elem), &array.len);
                quote!([#element; #length])
            }
            Type::Slice(slice) => {
                let element = self.ty(&slice.elem);
                quote!([#element])
            }
            Type::Tuple(tuple) => {
                let fields: Vec<_> = tuple.elems.iter().map(|field| self.ty(field)).collect();
                quote!((#(#fields,)*))
            }
            Type::Reference(reference) => {
                let (lifetime, mutability) = (&reference.lifetime, reference.mutability);
                let referent = self.ty(&reference.elem);
                quote!(&#lifetime #mutability #referent)
            }
            // A projection would stop rustc from inferring a caller's type arguments.
            Type::Path(path) if self.is_scalar_type(&path.path) => quote!(#private::Sym<#path>),
            Type::Path(path) if !is_unsupported(&path.path) => {
                quote!(<#path as #private::Lift>::Twin)
            }
            _ => self.refuse_type(ty),
        }
    }

    pub(super) fn returned_type(&mut self, ty: &Type) -> TokenStream {
        if matches!(bare(ty), Type::Reference(_)) || arguments_of(ty, "Window").is_some() {
            return self.refuse(
                ty,
                "a reference or a window cannot be returned",
                "return the values",
            );
        }
        self.ty(ty)
    }

    /// The target of a cast, as written.
    pub(super) fn scalar_type(&mut self, ty: &Type) -> TokenStream {
        match bare(ty) {
            Type::Path(path) if !is_unsupported(&path.path) => quote!(#path),
            Type::Infer(_) => quote!(_),
            _ => self.refuse_type(ty),
        }
    }

    pub(super) fn is_scalar_type(&self, path: &Path) -> bool {
        path.get_ident().is_some_and(|name| {
            PRIMITIVES.iter().any(|primitive| name == primitive)
                || self.type_parameters.contains(name)
        })
    }

    fn refuse_type(&mut self, ty: &Type) -> TokenStream {
        let instead =
            "use integers of up to 64 bits, floats, `bool`, and arrays and tuples of them";
        self.refuse(ty, "a body cannot have this type", instead)
    }
}

/// Whether `path` names no type that is known by its spelling.
pub fn may_be_alias(path: &Path, generics: &Generics) -> bool {
    let is_scalar = PRIMITIVES.iter().any(|name| path.is_ident(name))
        || generics.type_params().any(|parameter| path.is_ident(&parameter.ident));
    !is_scalar && !is_unsupported(path)
}

fn is_unsupported(path: &Path) -> bool {
    path.segments.last().is_some_and(|last| UNSUPPORTED.iter().any(|name| last.ident == name))
}
