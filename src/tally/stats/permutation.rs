//! The permutation distribution of Welch's t, with runs shuffled only within their stratum.
//!
//! To test a difference other than zero, the arm's values are first shifted by it. A shuffle's
//! difference is then linear in the shift and its variance is quadratic. Each shuffle is kept as
//! those coefficients, so one set of shuffles tests every difference that the interval asks about.

use super::means::{Part, Variance};
use super::{ALPHA, SEED, Samples, steady_mean};

/// Once this many shuffles are as extreme as the runs, further ones would change the p little.
const ENOUGH_HITS: usize = 30;
/// Statistics that are equal on paper may differ by rounding, and must still count as tied.
const TIE: f64 = 1.0 - 1e-5;

/// How many shuffles a comparison may take.
#[derive(Clone, Copy)]
pub(in crate::tally) struct Effort {
    /// The shuffles that give the interval. Up to twice as many are listed in full, not sampled.
    pub(in crate::tally) kept: usize,
    /// The most shuffles to draw for a small p.
    pub(in crate::tally) most: usize,
}

pub(super) struct Shuffles {
    strata: Vec<Stratum>,
    seen: Statistic,
    kept: Vec<Statistic>,
    /// True when `kept` holds every possible shuffle.
    is_exact: bool,
    /// The least p that arms of these sizes can give.
    least_p: f64,
    /// The mean square of the values, which sets the size of rounding errors.
    scale: f64,
    most: usize,
    random: fastrand::Rng,
}

impl Shuffles {
    pub(super) fn new(samples: &[Samples], plan: &[Part], difference: f64, effort: Effort) -> Self {
        let strata: Vec<Stratum> = samples
            .iter()
            .zip(plan)
            .map(|(it, &part)| Stratum::new(it, part, difference))
            .collect();
        let as_run = strata.iter().map(|it| (it, Sums::of(&it.runs[..it.picks])));
        let ways: f64 = strata.iter().map(Stratum::ways).product();
        let is_mirrored = strata.iter().all(|it| 2 * it.picks == it.runs.len());
        let mut shuffles = Self {
            seen: Statistic::of(as_run),
            kept: Vec::new(),
            is_exact: ways <= 2.0 * effort.kept as f64,
            least_p: if is_mirrored { 2.0 } else { 1.0 } / ways,
            scale: strata.iter().map(|it| it.part.share * it.total.squares / it.size()).sum(),
            most: effort.most,
            random: fastrand::Rng::with_seed(SEED),
            strata,
        };
        shuffles.kept = if shuffles.is_exact {
            shuffles.list_all()
        } else {
            (0..effort.kept).map(|_| shuffles.draw()).collect()
        };
        shuffles
    }

    /// False when the runs are so few that no result could give a p below 0.05.
    pub(super) fn can_reject(&self) -> bool {
        self.least_p < ALPHA
    }

    /// The p from the kept shuffles, where the difference seen is `excess` above the one under
    /// test.
    pub(super) fn quick_p(&self, excess: f64) -> f64 {
        let own = usize::from(!self.is_exact);
        (self.hits(excess) + own) as f64 / (self.kept.len() + own) as f64
    }

    /// As `quick_p`, but a small p is refined with more shuffles, by Besag and Clifford's rule.
    ///
    /// Sampling cannot give a p below one over the number of shuffles. Where no shuffle is as
    /// extreme as the runs, `large_sample_p` stands in if it is smaller than that.
    pub(super) fn p(&mut self, excess: f64, large_sample_p: f64) -> f64 {
        if self.is_exact {
            return self.quick_p(excess);
        }
        let is_extreme = self.is_extreme(excess);
        let (mut hits, mut drawn) = (self.hits(excess), self.kept.len());
        while hits < ENOUGH_HITS && drawn < self.most {
            hits += usize::from(is_extreme(&self.draw()));
            drawn += 1;
        }
        let sampled = (hits + 1) as f64 / (drawn + 1) as f64;
        if hits == 0 { sampled.min(large_sample_p) } else { sampled }.max(self.least_p)
    }

    fn hits(&self, excess: f64) -> usize {
        let is_extreme = self.is_extreme(excess);
        self.kept.iter().filter(|shuffle| is_extreme(shuffle)).count()
    }

    /// Tells whether a shuffle's t is at least as far from zero as that of the runs.
    fn is_extreme(&self, excess: f64) -> impl Fn(&Statistic) -> bool + use<> {
        // This tiny variance keeps t finite where the runs of each side are all equal.
        let floor = 1e-9 * (self.scale + excess * excess);
        let (seen_squared, seen_variance) = (excess * excess, self.seen.at(excess).1 + floor);
        move |shuffle| {
            let (difference, variance) = shuffle.at(excess);
            difference * difference * seen_variance >= TIE * seen_squared * (variance + floor)
        }
    }

    fn draw(&mut self) -> Statistic {
        let random = &mut self.random;
        Statistic::of(self.strata.iter_mut().map(|stratum| {
            let picked = stratum.pick(random);
            (&*stratum, picked)
        }))
    }

    fn list_all(&self) -> Vec<Statistic> {
        let picks: Vec<Vec<Sums>> = self.strata.iter().map(Stratum::all_picks).collect();
        let shuffle = |mut number: usize| {
            Statistic::of(self.strata.iter().zip(&picks).map(|(stratum, picks)| {
                let picked = picks[number % picks.len()];
                number /= picks.len();
                (stratum, picked)
            }))
        };
        (0..picks.iter().map(Vec::len).product()).map(shuffle).collect()
    }
}

/// One stratum's runs. A shuffle picks the runs of the smaller side, and the rest are the other.
struct Stratum {
    /// The smaller side comes first, until the runs are shuffled.
    runs: Vec<Centred>,
    picks: usize,
    picks_the_arm: bool,
    total: Sums,
    part: Part,
}

/// A run's value, less the difference seen if it is the arm's, and less the stratum's mean.
#[derive(Clone, Copy)]
struct Centred {
    value: f64,
    /// 1 for a run of the arm, and 0 for one of the baseline.
    in_arm: f64,
}

impl Stratum {
    fn new(samples: &Samples, part: Part, difference: f64) -> Self {
        let arm =
            samples.arm.iter().map(|value| Centred { value: value - difference, in_arm: 1.0 });
        let baseline = samples.baseline.iter().map(|&value| Centred { value, in_arm: 0.0 });
        let picks_the_arm = samples.arm.len() <= samples.baseline.len();
        let mut runs: Vec<Centred> = if picks_the_arm {
            arm.chain(baseline).collect()
        } else {
            baseline.chain(arm).collect()
        };
        let centre = steady_mean(&runs.iter().map(|run| run.value).collect::<Vec<_>>());
        runs.iter_mut().for_each(|run| run.value -= centre);
        let picks = samples.arm.len().min(samples.baseline.len());
        Self { total: Sums::of(&runs), runs, picks, picks_the_arm, part }
    }

    fn size(&self) -> f64 {
        self.runs.len() as f64
    }

    fn ways(&self) -> f64 {
        statrs::function::factorial::binomial(self.runs.len() as u64, self.picks as u64)
    }

    /// A random pick, by the first steps of a Fisher-Yates shuffle.
    fn pick(&mut self, random: &mut fastrand::Rng) -> Sums {
        let (runs, mut sums) = (self.runs.as_mut_slice(), Sums::default());
        // A local copy stays in a register.
        let mut local = random.clone();
        for at in 0..self.picks {
            let from = at + local.u64(..(runs.len() - at) as u64) as usize;
            let picked = runs[from];
            (runs[from], runs[at]) = (runs[at], picked);
            sums = sums.with(picked);
        }
        *random = local;
        sums
    }

    fn all_picks(&self) -> Vec<Sums> {
        fn extend(all: &mut Vec<Sums>, runs: &[Centred], picks: usize, so_far: Sums) {
            if picks == 0 {
                return all.push(so_far);
            }
            for at in 0..=runs.len() - picks {
                extend(all, &runs[at + 1..], picks - 1, so_far.with(runs[at]));
            }
        }
        let mut all = Vec::new();
        extend(&mut all, &self.runs, self.picks, Sums::default());
        all
    }
}

/// Sums over the runs that a shuffle puts on one side.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    values: f64,
    squares: f64,
    /// How many of the runs came from the arm, and the sum of their values.
    arm_count: f64,
    arm_values: f64,
}

impl Sums {
    fn of(runs: &[Centred]) -> Self {
        runs.iter().fold(Self::default(), |sums, &run| sums.with(run))
    }

    fn with(self, run: Centred) -> Self {
        Self {
            count: self.count + 1.0,
            values: self.values + run.value,
            squares: self.squares + run.value * run.value,
            arm_count: self.arm_count + run.in_arm,
            arm_values: self.arm_values + run.value * run.in_arm,
        }
    }

    fn without(self, other: Self) -> Self {
        Self {
            count: self.count - other.count,
            values: self.values - other.values,
            squares: self.squares - other.squares,
            arm_count: self.arm_count - other.arm_count,
            arm_values: self.arm_values - other.arm_values,
        }
    }

    fn mean(&self) -> Linear {
        let scale = 1.0 / self.count;
        [self.values * scale, self.arm_count * scale]
    }

    /// The sum of squared distances from `mean`.
    fn scatter(&self, mean: Linear) -> Quadratic {
        [
            self.squares - self.values * mean[0],
            2.0 * (self.arm_values - self.values * mean[1]),
            self.arm_count - self.arm_count * mean[1],
        ]
    }
}

/// The coefficients of a polynomial in the shift that is added to the arm's runs, lowest first.
type Linear = [f64; 2];
type Quadratic = [f64; 3];

fn product(a: Linear, b: Linear) -> Quadratic {
    [a[0] * b[0], a[0] * b[1] + a[1] * b[0], a[1] * b[1]]
}

fn add<const N: usize>(sum: &mut [f64; N], factor: f64, term: [f64; N]) {
    for at in 0..N {
        sum[at] += factor * term[at];
    }
}

/// One shuffle's difference and the variance of that difference.
struct Statistic {
    difference: Linear,
    variance: Quadratic,
}

impl Statistic {
    fn of<'a>(picked: impl Iterator<Item = (&'a Stratum, Sums)>) -> Self {
        let (mut difference, mut variance) = ([0.0; 2], [0.0; 3]);
        let (mut between_factors, mut between_differences) = (0.0, [0.0; 2]);
        for (stratum, picked) in picked {
            let rest = stratum.total.without(picked);
            let (arm, baseline) =
                if stratum.picks_the_arm { (picked, rest) } else { (rest, picked) };
            let (arm_mean, baseline_mean) = (arm.mean(), baseline.mean());
            let own = [arm_mean[0] - baseline_mean[0], arm_mean[1] - baseline_mean[1]];
            add(&mut difference, stratum.part.share, own);
            match stratum.part.variance {
                Variance::Within(factors) => {
                    add(&mut variance, factors[0], arm.scatter(arm_mean));
                    add(&mut variance, factors[1], baseline.scatter(baseline_mean));
                }
                Variance::Between(factor) => {
                    add(&mut variance, factor, product(own, own));
                    add(&mut between_differences, factor, own);
                    between_factors += factor;
                }
            }
        }
        // These terms complete the squared distances of the strata's differences from the whole.
        add(&mut variance, -2.0, product(between_differences, difference));
        add(&mut variance, between_factors, product(difference, difference));
        Self { difference, variance }
    }

    fn at(&self, shift: f64) -> (f64, f64) {
        let ([a, b], [c, d, e]) = (self.difference, self.variance);
        (a + shift * b, (c + shift * (d + shift * e)).max(0.0))
    }
}
