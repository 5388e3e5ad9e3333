//! The cross-lane operations of random programs, as Mesa spells them for each family.

use shirr::capture::Family;
use shirr::ops::Op;

use super::writer::{Value, Writer};

/// Reductions, with their identities.
const REDUCTIONS: [(Op, u64); 5] =
    [(Op::Iadd, 0), (Op::Ixor, 0), (Op::Umax, 0), (Op::Imin, 0x7fff_ffff), (Op::Iand, !0)];

impl Writer<'_> {
    /// The result of some cross-lane operation.
    pub fn cross_lane(&mut self) -> Value {
        let amd = self.gpu.family() == Family::Amd;
        // Reading an inactive lane is undefined, so moves between lanes need them all.
        let choice = self.rng.u8(..if self.converged { 9 } else { 4 });
        let (bits, float) = (if choice < 2 { 1 } else { 32 }, choice > 3 && self.rng.bool());
        let value = self.expression(bits, float, false, 1);
        let x = value.id;
        let moved = match choice {
            0 => {
                let vote = self.rng.choice(["any", "all"]).unwrap();
                return self.scalar(1, false, format!("@vote_{vote} (%{x})"));
            }
            1 if amd => return self.scalar(self.wave_size, false, format!("@ballot (%{x})")),
            1 => {
                let (mask, half) = (self.vector(32, 4, false, format!("@ballot (%{x})")), self.rng.choice(['x', 'y']));
                return self.scalar(32, false, format!("mov %{}.{}", mask.id, half.unwrap()));
            }
            2 => return self.scalar(32, false, format!("@read_first_invocation (%{x})")),
            3 => return self.reduction(value),
            4 => format!("@quad_swap_{} (%{x})", self.rng.choice(["horizontal", "vertical", "diagonal"]).unwrap()),
            5 => format!("@quad_broadcast (%{x}, %{})", self.below(4).id),
            6 if amd => {
                let lane = self.expression(32, false, false, 0);
                format!("@shuffle (%{x}, %{})", self.with_constant(Op::Iand, lane, u64::from(self.wave_size) - 1).id)
            }
            7 if amd => {
                let cluster = self.rng.choice([4, 8, 16, 32]).unwrap();
                format!("@rotate (%{x}, %{}) (cluster_size={cluster})", self.below(cluster).id)
            }
            _ if amd => {
                let (keep, flip) =
                    (self.rng.choice([31, 31, 28, 24, 16]).unwrap(), self.rng.u8(..32) >> self.rng.u8(..3));
                format!("@masked_swizzle_amd (%{x}) (swizzle_mask=((id & {keep}) | 0) ^ {flip}, fetch_inactive=1)")
            }
            _ => format!("@shuffle_xor_uniform_ir3 (%{x}, %{})", self.below(32).id),
        };
        // An instruction that reads the moved value can absorb the move.
        let (moved, other) = (self.scalar(32, true, moved), self.expression(32, float, false, 0));
        let op = self.rng.choice(if float { [Op::Fadd, Op::Fsub, Op::Fmul] } else { [Op::Iadd, Op::Isub, Op::Umin] });
        let args = if self.rng.bool() { [moved, other] } else { [other, moved] };
        self.apply(op.unwrap(), 32, &args)
    }

    fn below(&mut self, limit: u64) -> Value {
        let value = self.rng.u64(..limit);
        self.constant(32, value)
    }

    fn reduction(&mut self, mut value: Value) -> Value {
        let (op, identity) = self.rng.choice(REDUCTIONS).unwrap();
        let scan = self.rng.choice([None, None, Some("inclusive"), Some("exclusive")]).unwrap();
        if self.gpu.family() == Family::Amd {
            let cluster = self.rng.choice([0, 0, 2, 4, 8, 16]).unwrap();
            let text = match scan {
                Some(scan) => format!("@{scan}_scan (%{}) (reduction_op={op})", value.id),
                None => format!("@reduce (%{}) (reduction_op={op}, cluster_size={cluster})", value.id),
            };
            return self.scalar(32, scan.is_some() || cluster != 0, text);
        }
        let identity = self.constant(32, identity);
        let mut before = identity;
        for size in [2, 4, 8] {
            let text = format!("@brcst_active_ir3 (%{}, %{}) (cluster_size={size})", identity.id, value.id);
            let lower = self.scalar(32, true, text);
            (value, before) = (self.apply(op, 32, &[value, lower]), self.apply(op, 32, &[before, lower]));
        }
        let text = match scan {
            Some("exclusive") => format!("@exclusive_scan_clusters_ir3 (%{}, %{})", value.id, before.id),
            Some(_) => format!("@inclusive_scan_clusters_ir3 (%{})", value.id),
            None => format!("@reduce_clusters_ir3 (%{})", value.id),
        };
        self.scalar(32, scan.is_some(), format!("{text} (reduction_op={op})"))
    }
}
