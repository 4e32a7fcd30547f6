"""What a notebook shows of a fitted model."""

import base64
import io

from .drawing.diagram import summary_diagram

MAX_TREES, MAX_NODES = 4, 60  # few enough to draw at once and to read; `draw` shows more
SCREEN_DPI = 96
SHARPER = 2  # pixels in the image for each that it takes up


def picture_html(model: object) -> str:
    """The model's trees, as an HTML image tag."""
    import matplotlib.pyplot as plt

    from .drawing.trees import draw_trees

    with plt.ioff():  # or pyplot would show the figure too
        figure = draw_trees(summary_diagram(model, MAX_TREES), None, MAX_NODES, shared=False)
    plt.close(figure)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=SHARPER * SCREEN_DPI)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    width = round(figure.get_figwidth() * SCREEN_DPI)
    return f'<img src="{source}" width="{width}" style="max-width:100%" alt="The fitted trees">'
