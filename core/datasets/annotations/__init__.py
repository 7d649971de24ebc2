"""Reading the exports of annotation tools: COCO, YOLO and Label Studio."""

from lesionlab.core.datasets.annotations.reading import Annotations, AnnotationTable, read_annotations

__all__ = ["AnnotationTable", "Annotations", "read_annotations"]
