package stage

import "testing"

func TestAWatchSeesTheOutermostStageUntilItEnds(t *testing.T) {
	var w Watch
	Begin(t.Context(), "unwatched", 1)
	ctx := w.On(t.Context())
	outer := Begin(ctx, "resamples", 3)
	outer.Advance()
	Begin(ctx, "profiles", 2).End()
	if s := w.Current(); s != outer || s.Done() != 1 {
		t.Errorf("the watch has %+v", s)
	}
	if outer.End(); w.Current() != nil {
		t.Error("the stage outlasted its end")
	}
}
