"""The sizes and lifetimes of the activations of well-known networks, from their layer shapes."""

import math
from dataclasses import dataclass


@dataclass
class Activation:
    side: int
    channels: int
    first_use: int
    last_use: int


class Graph:
    """Each layer is one step. Unless `fused`, so is each ReLU."""

    def __init__(self, side, fused):
        self.fused = fused
        self.input = Activation(side, 3, 0, 0)
        self.activations = [self.input]

    def layer(self, *inputs, channels=None, stride=1, relu=True):
        step = len(self.activations)
        for each in inputs:
            each.last_use = step
        side = math.ceil(inputs[0].side / stride)
        output = Activation(side, channels or inputs[0].channels, step, step)
        self.activations.append(output)
        return self.layer(output, relu=False) if relu and not self.fused else output

    def classify(self, x):
        pooled = self.layer(x, stride=x.side, relu=False)
        self.layer(self.layer(pooled, channels=1000, relu=False), relu=False)


def strides(first, count):
    return [first] + [1] * (count - 1)


def mobilenet_v1(graph):
    x = graph.layer(graph.input, channels=32, stride=2)
    for channels, count, first in (64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2):
        for stride in strides(first, count):
            x = graph.layer(graph.layer(x, stride=stride), channels=channels)
    graph.classify(x)


def mobilenet_v2(graph):
    x = graph.layer(graph.input, channels=32, stride=2)
    x = graph.layer(graph.layer(x), channels=16, relu=False)
    stages = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for channels, count, first in stages:
        for stride in strides(first, count):
            y = graph.layer(graph.layer(x, channels=6 * x.channels), stride=stride)
            y = graph.layer(y, channels=channels, relu=False)
            x = graph.layer(x, y, relu=False) if x.channels == channels else y
    graph.classify(graph.layer(x, channels=1280))


def resnet(graph, counts, bottleneck):
    x = graph.layer(graph.layer(graph.input, channels=64, stride=2), stride=2, relu=False)
    for width, count, first in zip((64, 128, 256, 512), counts, (1, 2, 2, 2), strict=True):
        channels = 4 * width if bottleneck else width
        for stride in strides(first, count):
            y = graph.layer(x, channels=width) if bottleneck else x
            y = graph.layer(y, channels=width, stride=stride)
            y = graph.layer(y, channels=channels, relu=False)
            if x.channels != channels:
                x = graph.layer(x, channels=channels, stride=stride, relu=False)
            x = graph.layer(x, y)
    graph.classify(x)


def resnet_18(graph):
    resnet(graph, (2, 2, 2, 2), bottleneck=False)


def resnet_50(graph):
    resnet(graph, (3, 4, 6, 3), bottleneck=True)


NETWORKS = [mobilenet_v1, mobilenet_v2, resnet_18, resnet_50]


def lifetimes(network, side, item_size, fused):
    """The size, first use and last use of each activation, for a square image."""
    graph = Graph(side, fused)
    network(graph)
    return [
        (a.side**2 * a.channels * item_size, a.first_use, a.last_use) for a in graph.activations
    ]
