#lang scribble/manual

@(require (for-label racket/base racket/contract/base ffi/cvector anymetal))

@title{anymetal: Metal compute kernels on any device}

@defmodule[anymetal]

This package compiles kernels in the Metal Shading Language, and runs them on a CPU, an NVIDIA GPU
or Apple's Metal.

@racketblock[
(define library
  (compile-library
   "kernel void twice(device float* x, uint i [[thread_position_in_grid]]) { x[i] *= 2; }"))
(define x (list->buffer '(1 2 3)))
(kernel-run (library-kernel library 'twice) x #:threads 3)
(buffer->list x) (code:comment "'(2.0 4.0 6.0)")
]

It loads anymetal's C library from the path in @envvar{ANYMETAL_C_LIBRARY}, or else from
@filepath{target/release} in the checkout, or else from the system's folders.

The collector frees everything. Threads may share any object, and each place makes its own. Only
@racket[kernel-run] lets other Racket threads run while it waits.

@section{Devices}

@defproc[(device-ids) (listof string?)]{The devices that are present, best first.}

@deftogether[(@defproc[(open-device [id (or/c string? #f) #f]) device?]
              @defproc[(default-device) device?])]{
Opens a device, such as @racket["cpu"], @racket["cuda:1"] or @racket["check"]. The default is the
one that @envvar{ANYMETAL_DEVICE} names, or else the best.}

@deftogether[(@defproc[(device? [v any/c]) boolean?]
              @defproc[(device-id [device device?]) string?]
              @defproc[(device-name [device device?]) string?])]{
The name is the hardware's.}

@section{Compiling}

@defproc[(compile-library
          [source string?]
          [#:device device device? (default-device)]
          [#:defines defines hash? (hash)]
          [#:include-dirs folders (listof path-string?) '()]
          [#:math math (or/c 'fast 'relaxed 'safe) 'fast]
          [#:bounds bounds (or/c 'raise 'ignore) 'raise]
          [#:language-version version (or/c string? #f) #f]
          [#:strict? strict? boolean? #f])
         library?]{
Compiles Metal source. @racket[defines] maps macros' names to strings, integers or flonums.
@racket['safe] math is IEEE arithmetic with precise functions; @racket['relaxed] takes shortcuts but
respects NaN and infinity. Except on Apple's Metal, a write out of bounds is dropped, and
@racket[bounds] says whether the launch then fails. Source that Apple's compiler would refuse gives
a warning, or an error if @racket[strict?] is true.}

@defproc[(load-library [path (or/c path-string? (listof path-string?))]) library?]{
The same for a @filepath{.metal} file, with the same keywords. It also opens a
@filepath{.metallib} file. A list of files, or a folder, is linked into one library.}

@deftogether[(@defproc[(library? [v any/c]) boolean?]
              @defproc[(library-kernel-names [library library?]) (listof string?)]
              @defproc[(library-kernel [library library?] [name (or/c symbol? string?)]
                                       [#:constants constants hash? (hash)])
                       kernel?])]{
@racket[constants] maps the names or indices of function constants to their values.}

@defproc[(library-warnings [library library?]) (listof diagnostic?)]{
What the compiler warned of, each warning followed by its notes. Nothing prints them.}

@deftogether[(@defproc[(kernel? [v any/c]) boolean?]
              @defproc[(kernel-name [kernel kernel?]) string?]
              @defproc[(kernel-parameters [kernel kernel?]) (listof kernel-parameter?)]
              @defstruct*[kernel-parameter
                          ([name string?] [type string?]
                           [kind (or/c 'buffer 'threadgroup 'texture 'sampler)]
                           [index exact-nonnegative-integer?] [writable? boolean?])
                          #:transparent])]{
The parameters come in the order of @racket[kernel-run]'s arguments.}

@section{Launching}

@defproc[(kernel-run [kernel kernel?]
                     [argument any/c] ...
                     [#:threads threads extent #f]
                     [#:groups groups extent #f]
                     [#:group-size group-size extent #f]
                     [#:timeout seconds (or/c (>/c 0) #f) #f])
         void?]{
Runs exactly @racket[threads] threads, or @racket[groups] whole threadgroups of @racket[group-size],
and waits for them. An @racket[extent] is a count or a list of up to three, x first. With
@racket[threads], a size is chosen unless you give one or the kernel depends on it.

Each argument is checked against its parameter before anything runs:

@tabular[#:sep @hspace[2] #:row-properties '(bottom-border ())
 (list (list "You pass" "The kernel gets")
       (list "A buffer" "The buffer, or a tensor with its shape in reverse, if its element type agrees")
       (list "A number or boolean" "It, as the declared type, if it fits")
       (list "A list or vector" "A vector, a matrix's columns or an array, converted likewise")
       (list "A hash table" "A struct with those fields, packed by its real layout. A pointer field takes a buffer")
       (list "A texture or a sampler" "It, also as an item of a list or a field")
       (list "A byte string" "A copy, unconverted")
       (list @racket[threadgroup-memory] "Threadgroup memory"))]

On a CPU, the time-out, a break or killing the thread stops the kernel. A GPU cannot stop one.}

@deftogether[(@defproc[(threadgroup-memory [size exact-nonnegative-integer?]) threadgroup-memory?]
              @defproc[(threadgroup-memory? [v any/c]) boolean?])]{
This many bytes for a @tt{threadgroup} pointer.}

@section{Buffers}

A buffer is a row-major array in a device's memory. A @racket[_shape] is a length or a list of them.

@defthing[element-type/c flat-contract?]{
One of @racket['(bool char uchar short ushort int uint long ulong half bfloat float)].}

@deftogether[(@defproc[(buffer? [v any/c]) boolean?]
              @defproc[(buffer-type [buffer buffer?]) element-type/c]
              @defproc[(buffer-shape [buffer buffer?]) (listof exact-nonnegative-integer?)]
              @defproc[(buffer-length [buffer buffer?]) exact-nonnegative-integer?]
              @defproc[(buffer-device [buffer buffer?]) device?])]{
The length counts all elements.}

@defproc[(make-buffer [shape shape] [#:type type element-type/c 'float]
                      [#:device device device? (default-device)])
         buffer?]{A buffer of zeros.}

@deftogether[(@defproc[(list->buffer [items list?] [#:type type element-type/c 'float]
                                     [#:device device device? (default-device)])
                       buffer?]
              @defproc[(buffer->list [buffer buffer?]) any/c])]{
Copies. Each level of nesting is an axis, so a buffer with no axis gives one number. As with a
kernel's arguments, a number that does not fit is refused: one outside an integer type's range, or a
finite one that would become infinite.}

@defproc[(cvector->buffer [data cvector?] [#:shape shape shape (cvector-length data)]
                          [#:device device device? (default-device)])
         buffer?]{A copy, with the cvector's element type. Metal has no double.}

@defproc[(buffer->cvector [buffer buffer?]) cvector?]{
The buffer's own memory, to read and write between launches. It stays valid while the cvector or
its @racket[cvector-ptr] is reachable, even if the buffer is released. Meanwhile, launches on an
NVIDIA GPU pay for copies.}

@defproc[(buffer-view [buffer buffer?] [shape shape]
                      [#:type type element-type/c (buffer-type buffer)]
                      [#:offset offset exact-nonnegative-integer? 0])
         buffer?]{A buffer that shares the memory from @racket[offset] bytes on.}

@defproc[(buffer-release! [buffer buffer?]) void?]{
Frees the memory without waiting for the collector, once no view or running kernel uses it. Later
use of the buffer is an exception.}

@section{Textures and samplers}

Formats, kinds and the options of samplers are symbols, with the names that
@filepath{docs/textures.md} in the checkout lists.

@defproc[(make-texture [format symbol?] [size extent] [#:kind kind (or/c symbol? #f) #f]
                       [#:levels levels (or/c exact-positive-integer? 'all) 1]
                       [#:device device device? (default-device)])
         texture?]{
A texture whose bytes are all zero, in a format such as @racket['rgba8unorm] or @racket['r32float].
Its size starts with the width, and ends with any layers or faces. Without a @racket[kind], it is
@racket['1d], @racket['2d] or @racket['3d] by the number of axes.}

@defproc[(buffer-as-texture [buffer buffer?] [format symbol?] [size extent]
                            [#:bytes-per-row bytes-per-row exact-nonnegative-integer? ....])
         texture?]{
A texture in the buffer's memory: a @racket['buffer] one for a width, or a @racket['2d] one for a
width and a height. By default its rows share the buffer equally.}

@defproc[(texture-view [texture texture?]
                       [#:format format (or/c symbol? #f) #f] [#:kind kind (or/c symbol? #f) #f]
                       [#:swizzle swizzle (or/c symbol? #f) #f]
                       [#:levels levels part #f] [#:slices slices part #f])
         texture?]{
A texture that shares the texels. A @racket[part] is one index, or a list of the first and a count.
A view of one level is the way to read and write that.}

@defproc[(texture-generate-mipmaps! [texture texture?]) void?]{
Fills each level but the first from the one before.}

@deftogether[(@defproc[(texture? [v any/c]) boolean?]
              @defproc[(texture-format [texture texture?]) symbol?]
              @defproc[(texture-kind [texture texture?]) symbol?]
              @defproc[(texture-size [texture texture?]) (listof exact-positive-integer?)]
              @defproc[(texture-levels [texture texture?]) exact-positive-integer?]
              @defproc[(texture-device [texture texture?]) device?])]{
The size can be the @racket[#:threads] of a launch.}

@deftogether[(@defproc[(texture-write! [texture texture?] [source (or/c buffer? bytes?)]) void?]
              @defproc[(texture->buffer [texture texture?]) buffer?])]{
Copy the first level. The buffer has the type in which the format stores a channel. Its axes are the
layers or depth, the rows, the columns and, if there are several, the channels.}

@deftogether[(@defproc[(make-sampler [#:filter filter symbol? 'nearest]
                                     [#:min-filter min-filter symbol? filter]
                                     [#:mag-filter mag-filter symbol? filter]
                                     [#:address address (or/c symbol? (list/c symbol? symbol? symbol?))
                                                'clamp_to_edge]
                                     [#:coord coord symbol? 'normalized]
                                     [#:border-color border-color symbol? 'transparent_black]
                                     [#:mip-filter mip-filter symbol? 'none]
                                     [#:compare-func compare-func symbol? 'never]
                                     [#:reduction reduction symbol? 'weighted_average]
                                     [#:max-anisotropy max-anisotropy (integer-in 1 16) 1]
                                     [#:lod-clamp lod-clamp (list/c rational? rational?) '(0 16)]
                                     [#:lod-bias lod-bias rational? 0])
                       sampler?]
              @defproc[(sampler? [v any/c]) boolean?])]{
A sampler suits every device. A list of address modes is for x, y and z.}

@section{Built-in operations}

Each returns a new buffer, or writes to @racket[_out] and returns that. It may be an operand.

@(define-syntax-rule (defbinary (name ...) text ...)
   (deftogether [(defproc (name [a (or/c buffer? real?)] [b (or/c buffer? real?)]
                                [#:out out (or/c buffer? #f) #f])
                   buffer?) ...]
     text ...))
@(define-syntax-rule (defunary (name ...) text ...)
   (deftogether [(defproc (name [a buffer?] [#:out out (or/c buffer? #f) #f]) buffer?) ...]
     text ...))

@defbinary[(buffer-add buffer-subtract buffer-multiply buffer-divide)]{
Element by element, on two buffers of one type and shape or on a buffer and a number. Division is
for floating-point types.}

@defunary[(buffer-negate buffer-sqrt buffer-sin buffer-cos buffer-tan)]{
Element by element. All but the first are for floating-point types.}

@defproc[(buffer-cast [a buffer?] [type element-type/c] [#:out out (or/c buffer? #f) #f]) buffer?]{
On the way to an integer type, a floating-point number is truncated and clamped, and an integer
wraps around.}

@defproc[(buffer-matmul [a buffer?] [b buffer?] [#:out out (or/c buffer? #f) #f]) buffer?]{
The product of matrices and vectors.}

@deftogether[(@defproc[(buffer-fill! [buffer buffer?] [value (or/c real? boolean?)]) void?]
              @defproc[(buffer-sum [buffer buffer?]) real?])]{
Sets, or adds up, all elements.}

@section{Exceptions}

A value of the wrong kind is a contract violation. Anything else raises one of these.

@deftogether[(@defstruct*[(exn:fail:metal exn:fail) ()]
              @defstruct*[(exn:fail:metal:compile exn:fail:metal) ([diagnostics (listof diagnostic?)])]
              @defstruct*[(exn:fail:metal:argument exn:fail:metal) ()]
              @defstruct*[(exn:fail:metal:kernel exn:fail:metal) ()]
              @defstruct*[(exn:fail:metal:device exn:fail:metal) ()])]{
The source was refused; an argument was wrong; a kernel went wrong while running; the device, its
driver or its compiler is absent or failed.}

@defstruct*[diagnostic ([severity (or/c 'error 'warning 'note)] [message string?]
                        [file (or/c string? #f)] [line (or/c exact-positive-integer? #f)]
                        [column (or/c exact-positive-integer? #f)])
            #:transparent]{One message from the compiler.}

@include-section["metal-ffi.scrbl"]
