#lang racket/base

;; Finding and choosing devices.

(require (except-in ffi/unsafe ->) racket/contract/base "c.rkt" "foreign.rkt")
(provide device? device-id device-name
         (contract-out [device-ids (-> (listof string?))]
                       [open-device (->* () ((or/c text? #f)) device?)]
                       [default-device (-> device?)]))
(module+ internal (provide device-pointer))

(struct device (handle id name)
  #:property prop:custom-write
  (lambda (self port _) (fprintf port "#<device:~a>" (device-id self))))

(define (device-pointer device) (pointer-of (device-handle device)))

(define (device-ids)
  (with-c 'device-ids
    (define found (ask _am_device_list-pointer am_devices))
    (cblock->list (am_device_list-ids found) _text (am_device_list-count found))))

(define (open-device [id #f])
  (with-c 'open-device
    (define handle (open-handle am_device_release am_device_open id))
    (define info (ask _am_device_info-pointer am_device_get_info (pointer-of handle)))
    (device handle (am_device_info-id info) (am_device_info-name info))))

(define default #f)

(define (default-device)
  (unless default (set! default (open-device)))
  default)
