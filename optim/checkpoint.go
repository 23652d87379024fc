package optim

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"
)

const (
	// checkpointFormat changes whenever a saved state would no longer resume to the same bits.
	checkpointFormat = checkpointPrefix + "3\n"
	checkpointPrefix = "gradfit checkpoint "
	savePeriod       = time.Second
	// worthSaving spares the memory of fits that are quicker to redo than to keep.
	worthSaving = 20 * time.Millisecond
)

// A Checkpoint holds the progress of any number of fits, run in turn or side by
// side. Each refreshes its share every second and when it ends. Given the
// checkpoint again, a fit with the same loss, start and options goes on from
// there, and ends with the same bits as if it had never stopped.
//
// The zero value is ready for use, and its methods are safe at any time.
type Checkpoint struct {
	mutex sync.Mutex
	fits  map[fingerprint][]byte
}

type fingerprint [sha256.Size]byte

// MarshalBinary gives the progress so far.
func (c *Checkpoint) MarshalBinary() ([]byte, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	data := bytes.NewBufferString(checkpointFormat)
	if err := gob.NewEncoder(data).Encode(c.fits); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data.Bytes())
	return append(data.Bytes(), sum[:]...), nil
}

// UnmarshalBinary restores what MarshalBinary gave.
func (c *Checkpoint) UnmarshalBinary(data []byte) error {
	if !bytes.HasPrefix(data, []byte(checkpointPrefix)) {
		return errors.New("optim: this is not a checkpoint")
	}
	if !bytes.HasPrefix(data, []byte(checkpointFormat)) {
		return errors.New("optim: the checkpoint was written by another version of gradfit; finish the fit with that version, or start it again")
	}
	end := len(data) - sha256.Size
	if end < len(checkpointFormat) || sha256.Sum256(data[:end]) != fingerprint(data[end:]) {
		return errors.New("optim: the checkpoint is damaged or cut short")
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return gob.NewDecoder(bytes.NewReader(data[len(checkpointFormat):end])).Decode(&c.fits)
}

// A journal is one run's share of a checkpoint. A nil journal keeps nothing.
type journal struct {
	checkpoint   *Checkpoint
	run          *run
	key          func() (fingerprint, error) // costs an evaluation, which quick fits never need
	began, saved time.Time
}

// resume moves r to where the checkpoint last saw it.
func (c *Checkpoint) resume(r *run) (*journal, error) {
	stepper, resumable := r.stepper.(Resumable)
	if c == nil || !resumable {
		return nil, nil
	}
	now := time.Now()
	j := &journal{checkpoint: c, run: r, key: sync.OnceValues(r.fingerprint), began: now, saved: now}
	c.mutex.Lock()
	empty := len(c.fits) == 0
	c.mutex.Unlock()
	if empty {
		return j, nil
	}
	key, err := j.key()
	c.mutex.Lock()
	saved := c.fits[key]
	c.mutex.Unlock()
	if err != nil || saved == nil {
		return j, err
	}
	decoder := gob.NewDecoder(bytes.NewReader(saved))
	err = decodeInto(decoder, &r.runState)
	if err == nil && r.End.Status == "" {
		err = decodeInto(decoder, stepper.State())
	}
	r.o.inner.Evaluations, r.o.inner.Linear = r.Evaluations, r.Linear
	if copy(r.o.Scale, r.Scale); r.batches != nil && err == nil {
		r.batches.Tangents = r.Tangents
		err = r.batches.Select(r.iterations())
	}
	return j, err
}

// decodeInto clears the target first, because gob leaves out fields that are zero.
func decodeInto(decoder *gob.Decoder, target any) error {
	if value := reflect.ValueOf(target); value.Kind() == reflect.Pointer && !value.IsNil() { // gob refuses any other.
		value.Elem().SetZero()
	}
	if err := decoder.Decode(target); err != nil {
		return fmt.Errorf("optim: reading the checkpoint: %w", err)
	}
	return nil
}

// note saves the run between two steps, if that is due or there will be no more.
func (j *journal) note(last bool) error {
	if j == nil || !last && time.Since(j.saved) < savePeriod {
		return nil
	}
	r := j.run
	stepper, resumable := r.stepper.(Resumable)
	ended := r.End.Status != ""
	if !resumable || ended && time.Since(j.began) < worthSaving {
		return nil
	}
	if r.Evaluations, r.Scale, r.Linear = r.o.inner.Evaluations, r.o.Scale, r.o.inner.Linear; r.batches != nil {
		r.Tangents = r.batches.Tangents
	}
	var state bytes.Buffer
	encoder := gob.NewEncoder(&state)
	key, err := j.key()
	err = errors.Join(err, encoder.Encode(&r.runState))
	if !ended {
		err = errors.Join(err, encoder.Encode(stepper.State()))
	}
	if err != nil {
		return fmt.Errorf("optim: saving a checkpoint: %w", err)
	}
	c := j.checkpoint
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.fits == nil {
		c.fits = map[fingerprint][]byte{}
	}
	c.fits[key], j.saved = state.Bytes(), time.Now()
	return nil
}

// fingerprint tells fits apart. It takes in the loss at a second point, since
// different losses can agree at the start, as penalties do at zero.
func (r *run) fingerprint() (fingerprint, error) {
	o := *r.o.inner // a copy, so that the evaluation is neither counted nor cancelled
	o.Ctx = context.Background()
	loss, err := o.Loss(o.NearStart())

	opts, plan, hash := r.o.opts, &r.o.plan, sha256.New()
	fmt.Fprintln(hash, o.FirstLoss, loss, o.ValuesAt(o.NearStart()), o.Lower, o.Upper, opts.Tolerance, opts.GradientTolerance, opts.AllowInfinite,
		opts.Seed, opts.Batch, opts.Holdout, opts.Patience, plan.steps, plan.clip, plan.scheduled(0), plan.scheduled(plan.steps/2))
	settings, _ := json.Marshal(r.method) // A method that has no such form is known by its name alone.
	fmt.Fprintln(hash, methodName(r.method), string(settings))
	return fingerprint(hash.Sum(nil)), err
}
