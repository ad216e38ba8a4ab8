# `make publish` writes each language's image and its digest here, in the chart that it packs.
{}
