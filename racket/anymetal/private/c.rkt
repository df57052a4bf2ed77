#lang racket/base

;; What this package uses of anymetal.h, under the same names.

(require ffi/unsafe ffi/unsafe/define racket/runtime-path)
(provide (all-defined-out))

(define-runtime-path release-folder "../../../target/release")

(define (open-library)
  (with-handlers ([exn:fail:filesystem?
                   (lambda (failure)
                     (error 'anymetal
                            "cannot load the C library;\n ~a\n  reason: ~a"
                            "run `make c` in the checkout, or set ANYMETAL_C_LIBRARY to its path"
                            (exn-message failure)))])
    (define chosen (getenv "ANYMETAL_C_LIBRARY"))
    (if (path-string? chosen)
        (ffi-lib (path->complete-path chosen))
        (ffi-lib "libanymetal_c" #:get-lib-dirs (lambda () (list release-folder))))))

(define-ffi-definer define-function (open-library))

(define _text _string/utf-8)
(define _status
  (_enum '(ok compile argument kernel device) _uint32 #:unknown (lambda (_) 'internal)))
(define _scalar
  (_enum '(none bool char uchar short ushort int uint long ulong half bfloat float double) _uint32))
(define _value_kind
  (_enum '(bool = 1 int uint float list record bytes buffer threadgroup = 11 timeout texture sampler)
         _uint32))

(define-cstruct _am_diagnostic
  ([severity (_enum '(error warning note) _uint32)]
   [message _text] [file _text] [line _uint32] [column _uint32]))
(define-cstruct _am_error
  ([status _status] [message _text] [diagnostic_count _size] [diagnostics _pointer]))
(define-cstruct _am_device_list ([count _size] [ids _pointer]))
(define-cstruct _am_device_info ([id _text] [name _text]))
(define-cstruct _am_library_info
  ([kernel_count _size] [kernel_names _pointer] [warning_count _size] [warnings _pointer]))
(define-cstruct _am_kernel_info ([name _text] [parameter_count _size] [parameters _pointer]))
(define-cstruct _am_parameter
  ([name _text] [type_name _text] [element _pointer]
   [kind (_enum '(buffer texture sampler threadgroup) _uint32)]
   [index _uint32] [writable _stdbool]))
(define-cstruct _am_buffer_info
  ([scalar _scalar] [storage _uint32] [size _size] [rank _size] [shape _pointer]))
(define-cstruct _am_texture_info
  ([kind _text] [format _text] [scalar _scalar] [channels _uint32] [axes _size]
   [lengths (_array/list _size 3)] [size _size] [levels _size]))
(define-cstruct _am_view_options
  ([kind _pointer] [format _pointer] [swizzle _pointer]
   [first_level _size] [level_count _size] [first_slice _size] [slice_count _size]))
(define-cstruct _am_sampler_options
  ([min_filter _pointer] [mag_filter _pointer] [address (_array/list _pointer 3)]
   [coord _pointer] [border_color _pointer]))
(define-cstruct _am_sampler_extras
  ([mip_filter _pointer] [compare_func _pointer] [reduction _pointer] [lod_clamp _pointer]
   [lod_bias _float] [max_anisotropy _uint32]))
(define-cstruct _am_grid
  ([axes _uint32] [unit (_enum '(threads groups) _uint32)]
   [count (_array/list _size 3)] [group_size (_array/list _size 3)]))
(define-cstruct _am_value
  ([kind _value_kind] [scalar _scalar] [name _pointer] [index _int64]
   [integer _int64] [real _double] [pointer _pointer] [count _size]))

(define-function am_last_error (_fun -> _am_error-pointer))

;; Each of these returns a status. One that has a result takes a place for it last.
(define-syntax-rule (define-calls [name argument ...] ...)
  (begin (define-function name (_fun argument ... -> _status)) ...))

(define _shape (_list i _size))

(define-calls
  [am_devices _pointer]
  [am_device_open _text _pointer]
  [am_device_get_info _pointer _pointer]
  [am_options_create _pointer]
  [am_options_define _pointer _text _text]
  [am_options_include_dir _pointer _path]
  [am_options_set_math _pointer (_enum '(fast relaxed safe) _uint32)]
  [am_options_set_bounds _pointer (_enum '(raise ignore) _uint32)]
  [am_options_set_language_version _pointer _text]
  [am_options_set_strict _pointer _stdbool]
  [am_library_compile _pointer _text _pointer _pointer]
  [am_library_load _pointer _path _pointer _pointer]
  [am_library_load_all _pointer _pointer _size _pointer _pointer]
  [am_library_get_info _pointer _pointer]
  [am_kernel_create _pointer _text _pointer _size _pointer]
  [am_kernel_get_info _pointer _pointer]
  [am_kernel_submit _pointer _am_grid _pointer _size _pointer]
  [am_submission_wait_for _pointer _double _pointer]
  [am_submission_cancel _pointer]
  [am_buffer_create _pointer _scalar _shape _size _pointer (_enum '(shared) _uint32) _pointer]
  [am_buffer_view _pointer _size _scalar _shape _size _pointer]
  [am_buffer_get_info _pointer _pointer]
  [am_buffer_read _pointer _size _pointer _size]
  [am_buffer_contents _pointer _pointer]
  [am_convert_numbers _scalar _pointer _size _scalar _pointer]
  [am_buffer_as_texture _pointer _symbol _symbol _size _size _size _pointer]
  [am_texture_create_mipmapped _pointer _symbol _symbol _size _size _size _size _pointer]
  [am_texture_view _pointer _am_view_options-pointer _pointer]
  [am_texture_generate_mipmaps _pointer]
  [am_texture_get_info _pointer _pointer]
  [am_texture_read _pointer _pointer _size]
  [am_texture_write _pointer _pointer _size]
  [am_sampler_create_with _pointer _am_sampler_options-pointer _am_sampler_extras-pointer _pointer]
  [am_ops_binary (_enum '(add = 1 subtract multiply divide) _uint32)
                 _am_value _am_value _pointer _pointer]
  [am_ops_unary (_enum '(negate = 101 sqrt sin cos tan) _uint32) _pointer _pointer _pointer]
  [am_ops_cast _pointer _scalar _pointer _pointer]
  [am_ops_matmul _pointer _pointer _pointer _pointer]
  [am_ops_fill _pointer _am_value]
  [am_ops_sum _pointer _pointer])

(define-syntax-rule (define-releases name ...)
  (begin (define-function name (_fun _pointer -> _void)) ...))

(define-releases
  am_device_release am_options_release am_library_release am_kernel_release
  am_submission_release am_buffer_release am_texture_release am_sampler_release)
