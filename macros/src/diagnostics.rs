//! Gathers every error of an item, so that one compile shows them all.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub struct Diagnostics {
    errors: Vec<syn::Error>,
}

impl Diagnostics {
    /// Reports `problem` at `tokens`, with what to write `instead`.
    pub fn refuse(&mut self, tokens: impl ToTokens, problem: impl Display, instead: impl Display) {
        self.errors.push(syn::Error::new_spanned(tokens, format!("{problem}; {instead}")));
    }

    pub fn report(&mut self, error: syn::Error) {
        self.errors.push(error);
    }

    pub fn is_clean(&self) -> bool {
        self.errors.is_empty()
    }

    pub fn into_compile_errors(self) -> TokenStream {
        self.errors.into_iter().map(syn::Error::into_compile_error).collect()
    }
}
