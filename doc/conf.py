"""Sphinx configuration."""

from sklearn_mvcbcs import __version__

project = "sklearn-mvcbcs"
copyright = "2027, the sklearn-mvcbcs developers"
release = __version__

extensions = [
    "sphinx.ext.autodoc",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "examples", "results"]
default_role = "py:obj"
html_theme = "furo"

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "tuple",
    # scikit-learn documents these, with links that only its own manual resolves.
    "exclude-members": "score, get_params, set_params, get_metadata_routing, "
    "set_fit_request, set_predict_request, set_score_request",
}
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
}
