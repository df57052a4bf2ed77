//! The macro behind `#[derive(anymetal::Element)]`. It only describes a struct; the crate `anymetal`
//! compares that description with a kernel's.

#![forbid(unsafe_code)]

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Member, Result, Type, parse_macro_input, parse_quote};

/// Lets buffers and slices hold a struct, whose fields each launch then checks against those of the
/// kernel's struct, by offset and type. A reference to one struct is an argument too.
///
/// The struct must be `bytemuck::Pod`, and the type of each field an `Element`. For another crate's
/// type, `#[element(layout = [f32; 3])]` on the field names an `Element` with the same layout.
///
/// Fields pair up by name, ignoring case and underscores, or else by offset. One whose name starts
/// with `_`, or is `pad` or `padding` with any number, is padding and needs no counterpart.
#[proc_macro_derive(Element, attributes(element))]
pub fn derive_element(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = expand(parse_macro_input!(input));
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: DeriveInput) -> Result<TokenStream> {
    let (name, mut generics) = (&input.ident, input.generics.clone());
    let Data::Struct(data) = &input.data else {
        return Err(Error::new(
            name.span(),
            "only a struct can derive `Element`",
        ));
    };
    if let Some(misplaced) = input.attrs.iter().find(|it| it.path().is_ident("element")) {
        return Err(Error::new_spanned(
            misplaced,
            "`element` belongs on a field",
        ));
    }
    let is_generic = !generics.params.is_empty();
    let bounds = &mut generics.make_where_clause().predicates;
    let mut fields = Vec::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let layout = layout_of(field)?;
        if is_generic {
            bounds.push(parse_quote!(#layout: ::anymetal::Element));
        }
        fields.push(describe(field, &member, &layout));
    }
    let (_, arguments, _) = input.generics.split_for_impl();
    let whole = quote!(#name #arguments);
    let label = name.unraw().to_string();
    let mut element_type = quote! {
        ::anymetal::dynamic::Mirror::of::<Self>(#label, ::std::vec![#(#fields),*])
    };
    let mut as_element = generics.clone();
    if is_generic {
        let pod = parse_quote!(#whole: ::anymetal::internal::Pod + Send + Sync);
        as_element.make_where_clause().predicates.push(pod);
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#whole: ::anymetal::Element));
    } else {
        // All instances of a generic function would share its static.
        element_type = quote! {
            static TYPE: ::std::sync::OnceLock<::anymetal::dynamic::ElementType> =
                ::std::sync::OnceLock::new();
            ::std::clone::Clone::clone(TYPE.get_or_init(|| #element_type))
        };
    }
    let (parameters, _, element_bounds) = as_element.split_for_impl();
    generics.params.insert(0, parse_quote!('argument));
    let (with_lifetime, _, bounds) = generics.split_for_impl();
    let argument = quote!(::anymetal::Argument<'argument>);
    Ok(quote! {
        #[automatically_derived]
        impl #parameters ::anymetal::Element for #whole #element_bounds {
            fn element_type() -> ::anymetal::dynamic::ElementType {
                #element_type
            }
        }

        // The struct by value is left out, so that a forgotten `&mut` does not compile.
        #[automatically_derived]
        impl #with_lifetime ::std::convert::From<&#whole> for #argument #bounds {
            fn from(value: &#whole) -> Self {
                Self::copy_of(value)
            }
        }

        #[automatically_derived]
        impl #with_lifetime ::std::convert::From<&'argument mut #whole> for #argument #bounds {
            fn from(value: &'argument mut #whole) -> Self {
                ::std::convert::Into::into(::std::slice::from_mut(value))
            }
        }
    })
}

/// The type that a field is checked as: its own, unless an attribute names another.
fn layout_of(field: &Field) -> Result<Type> {
    let mut layout = field.ty.clone();
    for attribute in field
        .attrs
        .iter()
        .filter(|it| it.path().is_ident("element"))
    {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("layout") {
                return Err(option.error("expected `layout = TYPE`"));
            }
            layout = option.value()?.parse()?;
            Ok(())
        })?;
    }
    Ok(layout)
}

fn describe(field: &Field, member: &Member, layout: &Type) -> TokenStream {
    let name = match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    };
    let spelling = layout.to_token_stream().to_string();
    let spelling = spelling
        .replace(' ', "")
        .replace(';', "; ")
        .replace(',', ", ");
    let (own, complaint) = (
        &field.ty,
        format!("the `layout` of `{name}` has another size"),
    );
    quote_spanned! {layout.span()=> {
        const {
            let sizes = [::std::mem::size_of::<#own>(), ::std::mem::size_of::<#layout>()];
            ::std::assert!(sizes[0] == sizes[1], #complaint);
        }
        let offset = ::std::mem::offset_of!(Self, #member);
        ::anymetal::dynamic::MirrorField::of::<#layout>(#name, #spelling, offset)
    }}
}
