; Kernels for `shirr opt`. docs/inputs.md has the syntax.

; A shift with two uses: on AMD, s_lshl4_add_u32 and one vector add do it all.
(kernel shared-shift (uniform u32 a) (divergent u32 b)
  (iadd (iadd (ishl a 3) 4) (iadd (ishl a 3) b)))

; A common factor.
(kernel factor (divergent f32 s t a b c d)
  (fmul (fmul a s) t) (fmul (fmul b s) t) (fmul (fmul c s) t) (fmul (fmul d s) t))

; The same may not be rearranged when it is exact.
(kernel no-factor (divergent f32 s t a b c d)
  (exact (fmul (fmul a s) t)) (exact (fmul (fmul b s) t)) (exact (fmul (fmul c s) t)) (exact (fmul (fmul d s) t)))

; On AMD a derivative's lane move folds into the subtraction, as DPP.
(kernel slope (divergent f32 x)
  (fadd (fabs (ddx x)) (fabs (ddy x))))

; On a750 the preamble computes a uniform result, and alias.rt exports it.
(kernel tint (uniform f32 red green alpha)
  (let scale (fsat alpha))
  (fmul red scale)
  (fmul green scale))
