package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
)

// Page is the content of report.html.
type Page struct {
	Title       string
	Status      string
	Reason      string
	Warnings    []string
	Fit         SVG // The figure of plot.svg.
	Diagnostics SVG // Residuals and the loss curve; may be nil.
	More        []Section
	Tables      []Table
	Config      string
}

// Section is a further figure, such as one group's.
type Section struct {
	Title string
	SVG   SVG
}

//go:embed page.html
var pageTemplate string

// WriteHTML writes the page as one file that loads nothing else.
func (p Page) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"figure": func(svg SVG) template.HTML { return template.HTML(svg) }, // Draw has escaped its text.
		"cells":  Table.cells,
		"line":   printable,
		"lines":  func(text string) string { return strings.ToValidUTF8(text, "\ufffd") },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}
