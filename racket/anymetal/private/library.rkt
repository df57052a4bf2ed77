#lang racket/base

;; Compiling source, and finding and describing its kernels.

(require (except-in ffi/unsafe ->) racket/contract/base
         "c.rkt" "device.rkt" (submod "device.rkt" internal) "errors.rkt" "foreign.rkt"
         (submod "value.rkt" internal))
(provide library? library-kernel-names library-warnings kernel? kernel-name kernel-parameters
         (struct-out kernel-parameter)
         (contract-out
          [compile-library (compiler/c text?)]
          [load-library (compiler/c (or/c path-string? (listof path-string?)))]
          [library-kernel (->* (library? name/c) (#:constants constants/c) kernel?)]))
(module+ internal (provide kernel-pointer))

(define (compiler/c source/c)
  (->* (source/c)
       (#:device device?
        #:defines (hash/c name/c (or/c text? exact-integer? flonum?) #:flat? #t)
        #:include-dirs (listof path-string?)
        #:math (or/c 'fast 'relaxed 'safe)
        #:bounds (or/c 'raise 'ignore)
        #:language-version (or/c text? #f)
        #:strict? boolean?)
       library?))

(define constants/c (hash/c (or/c name/c (integer-in 0 #xffffffff)) datum/c #:flat? #t))

(struct library (handle kernel-names warnings))
(struct kernel (handle name parameters)
  #:property prop:custom-write
  (lambda (self port _) (fprintf port "#<kernel:~a>" (kernel-name self))))
(struct kernel-parameter (name type kind index writable?) #:transparent)

(define (kernel-pointer kernel) (pointer-of (kernel-handle kernel)))

;; C knows nothing of `current-directory`, so paths are completed first.
(define ((compiler who function prepare) source
                                         #:device [device (default-device)]
                                         #:defines [defines (hash)]
                                         #:include-dirs [folders '()]
                                         #:math [math 'fast]
                                         #:bounds [bounds 'raise]
                                         #:language-version [version #f]
                                         #:strict? [strict? #f])
  (define input (prepare source))
  (define complete-folders (map path->complete-path folders))
  (with-c who
    (define options (pointer-of (open-handle am_options_release am_options_create)))
    (for ([(name value) (in-hash defines)])
      (call am_options_define options (name->string name) (format "~a" value)))
    (for ([folder (in-list complete-folders)])
      (call am_options_include_dir options folder))
    (call am_options_set_math options math)
    (call am_options_set_bounds options bounds)
    (call am_options_set_strict options strict?)
    (when version (call am_options_set_language_version options version))
    (define handle (open-handle am_library_release function (device-pointer device) input options))
    (define info (ask _am_library_info-pointer am_library_get_info (pointer-of handle)))
    (library handle
             (cblock->list (am_library_info-kernel_names info)
                           _text
                           (am_library_info-kernel_count info))
             (read-diagnostics (am_library_info-warnings info)
                               (am_library_info-warning_count info)))))

(define (complete-paths input)
  (if (list? input) (map path->complete-path input) (path->complete-path input)))

(define (load-files device input options library)
  (cond
    [(list? input)
     (define paths (for/list ([path input]) (scratch-copy (bytes-append (path->bytes path) #"\0"))))
     (am_library_load_all device (scratch-array _pointer paths) (length paths) options library)]
    [else (am_library_load device input options library)]))

(define compile-library (compiler 'compile-library am_library_compile values))
(define load-library (compiler 'load-library load-files complete-paths))

(define (library-kernel library name #:constants [constants (hash)])
  (with-c 'library-kernel
    (define settings (keyed-values constants))
    (define handle
      (open-handle am_kernel_release am_kernel_create (pointer-of (library-handle library))
                   (name->string name) (scratch-array _am_value settings) (length settings)))
    (define info (ask _am_kernel_info-pointer am_kernel_get_info (pointer-of handle)))
    (kernel handle
            (am_kernel_info-name info)
            (map read-parameter
                 (cblock->list (am_kernel_info-parameters info)
                               _am_parameter-pointer
                               (am_kernel_info-parameter_count info))))))

(define (read-parameter found)
  (kernel-parameter (am_parameter-name found)
                    (am_parameter-type_name found)
                    (am_parameter-kind found)
                    (am_parameter-index found)
                    (am_parameter-writable found)))
