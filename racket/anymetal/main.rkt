#lang racket/base

(require "private/buffer.rkt" "private/device.rkt" "private/errors.rkt" "private/launch.rkt"
         "private/library.rkt" "private/ops.rkt" "private/texture.rkt" "private/transfer.rkt"
         "private/value.rkt")
(provide (all-from-out "private/buffer.rkt" "private/device.rkt" "private/launch.rkt"
                       "private/library.rkt" "private/ops.rkt" "private/texture.rkt"
                       "private/transfer.rkt" "private/value.rkt")
         (except-out (all-from-out "private/errors.rkt") read-diagnostics refuse raise-last-error))
