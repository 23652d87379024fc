// Package formula turns text such as "vmax * dose / (km + dose)" into an expression.
//
// [Parse] gives a tree of [Node], and [Node.Expr] builds it with the values that a [Scope] gives
// its names. A small language of your own, such as "huber(delta=2)", can read the same tree.
//
// The operators, loosest first:
//
//	or
//	and
//	not
//	<  <=  >  >=  ==  !=    1 where true, 0 where false; a < b < c is a < b and b < c
//	+  -
//	*  /  %  @              % has the divisor's sign; @ is the matrix product
//	-x
//	^  **                   from the right; -x^2 is -(x^2)
//	x[i]  x[from:to]        from 0; a negative index counts from the end
//
// A name is made of letters in any script, digits, "_" and "."; any other goes in `backticks`.
// [a, b] is a list, and "text" or 'text' may be compared with a name.
//
// Every error joins one [*Error] for each fault, with its position; [Errors] lists them.
package formula
