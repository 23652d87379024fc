package main

import (
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
)

var byUser = mmd.Model{Cluster: "user"}

func null(name string, m, n int, p process, model mmd.Model) study {
	return study{name: "level_" + name, m: m, n: n, x: p, y: p, model: model}
}

var levelStudies = []study{
	null("independent", 150, 150, series(3, 0, 0), mmd.Model{}),
	null("serial_0.2", 150, 150, series(3, 0.2, 0), mmd.Model{}),
	null("serial_0.5", 150, 150, series(3, 0.5, 0), mmd.Model{}),
	null("serial_0.8", 150, 150, series(3, 0.8, 0), mmd.Model{}),
	null("serial_short", 50, 50, series(3, 0.5, 0), mmd.Model{}),
	null("serial_one_column", 150, 150, series(1, 0.5, 0), mmd.Model{}),
	null("serial_30_columns", 150, 150, series(30, 0.5, 0), mmd.Model{}),
	null("serial_unequal", 600, 100, series(3, 0.5, 0), mmd.Model{}),
	null("serial_long", 1000, 1000, series(2, 0.95, 0), mmd.Model{}),
	null("interleaved_3", 150, 150, interleaved(3, 0.5, 0), mmd.Model{}),
	null("interleaved_10", 400, 400, interleaved(10, 0.5, 0), mmd.Model{}),
	null("daily_effects", 1000, 1000, daily(50, 0.3), mmd.Model{}),
	null("days_2", 100, 100, daily(50, 1), mmd.Model{}),
	null("days_3", 150, 150, daily(50, 1), mmd.Model{}),
	null("days_3_long", 600, 600, daily(200, 0.5), mmd.Model{}),
	null("days_3_weak", 150, 150, daily(50, 0.5), mmd.Model{}),
	null("days_4", 160, 160, daily(40, 2), mmd.Model{}),
	null("days_5", 150, 150, daily(30, 1), mmd.Model{}),
	null("days_7", 210, 210, daily(30, 1), mmd.Model{}),
	null("clusters", 150, 150, users(5, 0, false), byUser),
	null("clusters_found", 150, 150, shuffled(users(5, 0, false)), mmd.Model{}),
	null("clusters_uneven", 200, 200, shuffled(users(0, 0, false)), byUser),
	null("clusters_in_both", 150, 150, users(5, 0, true), byUser),
	null("categories", 150, 150, join(series(1, 0, 0), labels(300, 0)), mmd.Model{}),
	null("missing", 150, 150, missing(series(3, 0, 0), 0.3), mmd.Model{}),
	null("sorted", 150, 150, sorted(series(3, 0, 0)), mmd.Model{}),
}

var powerStudies = []study{
	{name: "power_shift", m: 150, n: 150, x: series(3, 0, 0), y: series(3, 0, 0.6)},
	{name: "power_sorted", m: 150, n: 150, x: sorted(series(3, 0, 0)), y: sorted(series(3, 0, 0.6))},
	{name: "power_serial", m: 150, n: 150, x: series(3, 0.5, 0), y: series(3, 0.5, 1)},
	{name: "power_serial_short", m: 50, n: 50, x: series(3, 0.5, 0), y: series(3, 0.5, 1.5)},
	{name: "power_serial_0.8", m: 150, n: 150, x: series(3, 0.8, 0), y: series(3, 0.8, 1.5)},
	{name: "power_days_3", m: 150, n: 150, x: daily(50, 1), y: shifted(daily(50, 1), 0, 5)},
	{name: "power_days_3_other_column", m: 150, n: 150, x: daily(50, 1), y: shifted(daily(50, 1), 1, 1)},
	{name: "power_daily_effects", m: 500, n: 500, x: daily(50, 0.3), y: shifted(daily(50, 0.3), 0, 0.7)},
	{name: "power_midway", m: 150, n: 150, x: series(3, 0, 0), y: midway(series(3, 0, 0), series(3, 0, 1.5))},
	{name: "power_late_step", m: 150, n: 150, x: series(3, 0, 0), y: midway(series(3, 0, 1), series(3, 0, 2))},
	{name: "power_late_large_step", m: 150, n: 150, x: series(3, 0, 0), y: midway(series(3, 0, 3), series(3, 0, 6))},
	{name: "power_clusters", m: 150, n: 150, x: users(5, 0, false), y: users(5, 1.2, false), model: byUser},
	{name: "power_clusters_in_both", m: 150, n: 150, x: users(5, 0, true), y: users(5, 0.3, true), model: byUser},
	{name: "power_unseen", m: 300, n: 300, x: join(series(2, 0, 0), labels(300, 0)), y: join(series(2, 0, 0), labels(300, 0.3))},
	{name: "power_missing", m: 150, n: 150, x: missing(series(3, 0, 0), 0.01), y: missing(series(3, 0, 0), 0.15)},
}

// intervalStudies are of normal rows under an RBF kernel, where MMD² has a closed form.
func intervalStudies() (studies []study) {
	for _, shift := range []float64{0, 0.3, 1} {
		add := func(name string, m, n, columns int, draw func(shift float64) process, model mmd.Model) {
			squared := float64(columns) // The lengthscale's square.
			model.Kernel = kernel.RBF{Lengthscale: graph.Const(math.Sqrt(squared))}
			truth := -2 * math.Pow(squared/(squared+2), float64(columns)/2) * math.Expm1(-shift*shift/(2*squared+4))
			studies = append(studies, study{fmt.Sprintf("interval_%s_%g", name, shift), m, n, draw(0), draw(shift), model, truth})
		}
		normal := func(columns int, memory float64) func(float64) process {
			return func(shift float64) process { return series(columns, memory, shift) }
		}
		add("small", 15, 25, 1, normal(1, 0), mmd.Model{})
		add("plain", 200, 200, 3, normal(3, 0), mmd.Model{})
		add("wide", 100, 100, 30, normal(30, 0), mmd.Model{})
		add("large", 2000, 1000, 3, normal(3, 0), mmd.Model{})
		add("serial", 300, 300, 3, normal(3, 0.5), mmd.Model{})
		add("clusters", 200, 200, 1, func(shift float64) process { return users(5, shift, false) }, byUser)
	}
	return studies
}
