#lang scribble/manual

@(require (for-label racket/base racket/contract/base (only-in ffi/unsafe cpointer? ctype?)
                     ffi/cvector anymetal anymetal/metal-ffi))

@title{The vocabulary of learning-racket-ffi-metal}

@defmodule[anymetal/metal-ffi]

This module replaces that project's @filepath{metal-ffi.rkt}; @filepath{docs/racket.md} in the
checkout lists the differences. A @racket[_data-type] is @racket['METAL_FLOAT] or
@racket['METAL_INT32], and cvectors hold the one or the other.

@deftogether[(@defproc[(metal_config? [v any/c]) boolean?]
              @defproc[(metal_vector? [v any/c]) boolean?]
              @defproc[(metal_matrix? [v any/c]) boolean?])]{
A configuration chooses the device. A vector is a @racket[buffer?] of @racket['float] or
@racket['int] with one axis, and a matrix has two, so both can go to @racket[kernel-run].}

@section{Setting up}

@deftogether[(@defthing[metallib-path string?]
              @defproc[(initialize-metal [path path-string?]) metal_config?]
              @defproc[(create-metal-device [name (or/c string? #f)]) device?]
              @defproc[(create-metal-library [device device?] [path path-string?]) library?]
              @defproc[(make-metal_config [device device?] [library library?]) metal_config?])]{
The device is the @racket[default-device], whatever the name. The library is the file at
@racket[path], or empty if there is none: the operations are built in, and do not need it.}

@section{Vectors and matrices}

@deftogether[(@defproc[(list->mvector [config metal_config?] [items (listof real?)]
                                      [#:data-type type data-type 'METAL_FLOAT])
                       metal_vector?]
              @defproc[(cvector->mvector [config metal_config?] [data cvector?]) metal_vector?]
              @defproc[(create-mvector [config metal_config?] [data cvector?] [type data-type]
                                       [length natural-number/c])
                       metal_vector?]
              @defproc[(list->mmatrix [config metal_config?] [rows (listof (listof real?))]
                                      [#:data-type type data-type 'METAL_FLOAT])
                       (or/c metal_matrix? #f)]
              @defproc[(cvector->mmatrix [config metal_config?] [data cvector?]
                                         [columns exact-positive-integer?])
                       metal_matrix?]
              @defproc[(create-mmatrix [config metal_config?] [data cvector?] [rows natural-number/c]
                                       [columns natural-number/c] [type data-type])
                       metal_matrix?])]{
Copy data to the device. A list of no rows gives @racket[#f].}

@deftogether[(@defproc[(mvector->list [v metal_vector?]) list?]
              @defproc[(mmatrix->list [m metal_matrix?]) (listof list?)]
              @defproc[(mvector->cvector [v metal_vector?]) cvector?]
              @defproc[(destroy-mvector [v metal_vector?]) void?])]{
As @racket[buffer->list], @racket[buffer->cvector] and @racket[buffer-release!].}

@defproc[(display-mmatrix [m metal_matrix?] [name any/c "unnamed"]) void?]{
Prints its shape, type and device.}

@defproc[(list->2d-list [items list?] [columns exact-positive-integer?]) (listof list?)]{
Cuts a list into rows.}

@section{Operations}

@(define-syntax-rule (defoperations ([name operand? result (more ...)] ...) text ...)
   (deftogether [(defproc (name [config metal_config?] [a operand?] [b operand?] more ...) result) ...]
     text ...))

@defoperations[([compute-add metal_vector? metal_vector? ()]
                [compute-mul metal_vector? metal_vector? ()]
                [compute-mat-add metal_matrix? metal_matrix? ()]
                [compute-add-with-allocated-result metal_vector? #t ([result metal_vector?])]
                [compute-mul-with-allocated-result metal_vector? #t ([result metal_vector?])])]{
Element by element.}

@defoperations[([compute-mat-mul metal_matrix? metal_matrix? ()])]{The matrix product.}

@defoperations[([compute-ffi metal_vector? metal_vector? ([operation (or/c 'METAL_ADD 'METAL_MUL)])]
                [compute-with-allocated-result-ffi
                 metal_vector? #t ([result metal_vector?] [operation (or/c 'METAL_ADD 'METAL_MUL)])]
                [compute-mat-ffi
                 metal_matrix? metal_matrix? ([operation (or/c 'METAL_MAT_ADD 'METAL_MAT_MUL)])])]{
The same, chosen by a symbol.}

@deftogether[(@defthing[_metal_data_type ctype?] @defthing[_metal_operation ctype?])]{
The two sets of symbols, as C enumerations.}

@section{Fields}

@(define-syntax-rule (deffields owner? ([name result] ...) text ...)
   (deftogether [(defproc (name [v owner?]) result) ...] text ...))

@deffields[metal_config? ([metal_config-device device?] [metal_config->device device?]
                          [metal_config-library library?] [metal_config->library library?])]{}

@deffields[metal_vector?
           ([mvector->length natural-number/c] [metal_vector-data_len natural-number/c]
            [metal_vector->data_len natural-number/c] [metal_vector-data_type data-type]
            [metal_vector->data_type data-type] [metal_vector->device device?]
            [metal_vector-metal_config metal_config?] [mvector->ptr cpointer?]
            [metal_vector-data_ptr cpointer?] [metal_vector->data_ptr cpointer?]
            [float-mvector->cvector-ffi cpointer?] [int32-mvector->cvector-ffi cpointer?])]{
A pointer points to the elements, and keeps them alive.}

@deffields[metal_matrix?
           ([mmatrix->length natural-number/c] [metal_matrix-data_len natural-number/c]
            [metal_matrix-data_rows natural-number/c] [metal_matrix-data_cols natural-number/c]
            [metal_matrix-data_type data-type] [metal_matrix-metal_config metal_config?]
            [mmatrix->ptr cpointer?] [metal_matrix-data_ptr cpointer?]
            [float-mmatrix->cvector-ffi cpointer?] [int32-mmatrix->cvector-ffi cpointer?])]{
Likewise.}
