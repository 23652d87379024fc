// Package mmd compares samples by their maximum mean discrepancy (MMD): the distance
// between their means after a kernel has mapped each row to a function. Under a kernel
// such as RBF, it is zero only when two distributions are the same.
//
// [Model.Compare] takes two tables, and says whether they differ, in which columns and by how much.
// [Model.CompareWindows] does so for many groups of rows against one reference.
//
// The other methods take matrices of numbers with a point in each row, or vectors:
//
//   - Do two samples differ? [Model.Test] needs no tuning, and [Model.Learn] trains a
//     kernel for a difference that hides in a few of many columns.
//   - Where? [Model.Columns] names the columns, and a [Witness] points to the rows.
//   - By how much? [Model.Estimate].
//   - Which parameters make a simulator match the data? [Model.Fit].
//   - Which few points stand for the data? [Model.Compress].
//
// The kernel matrix of all rows is never stored, so memory grows only with the rows. The same seed
// gives the same answer. For MMD² as a term of your own loss, see [loss.MMD].
package mmd
