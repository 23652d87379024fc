package config

// Optimizer chooses and tunes the method that lowers the loss.
type Optimizer struct {
	Type          string  `key:"type" form:"scalar" oneof:"auto lbfgs adam sgd lm" default:"auto" doc:"The method; auto chooses from the form of the loss."`
	MaxIterations int     `key:"max_iterations" min:"1" doc:"Stop after this many steps."`
	Rate          float64 `key:"rate" above:"0" doc:"The step size of adam and sgd."`
	Batch         int     `key:"batch" min:"1" doc:"Rows in each minibatch of adam and sgd."`
	Restarts      int     `key:"restarts" min:"0" doc:"Further seeded starts; the best result wins."`
}
