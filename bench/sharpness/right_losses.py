"""The terms of losses, before they are reduced."""

import numpy as np
from right_choices import Choices
from right_functions import exp, library
from right_softmax import log_softmax


def cross_entropy(choices: Choices, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -log_softmax(choices, x)[np.arange(len(x)), labels]


def mse_loss(choices: Choices, x: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.square(x - t)


def l1_loss(choices: Choices, x: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.abs(x - t)


def huber_loss(choices: Choices, x: np.ndarray, t: np.ndarray) -> np.ndarray:
    distance = np.abs(x - t)
    return np.where(distance < 1, 0.5 * distance * distance, distance - 0.5)


def kl_div(choices: Choices, x: np.ndarray, t: np.ndarray) -> np.ndarray:
    return t * library(choices, np.log, t) - t * x


def binary_cross_entropy_with_logits(choices: Choices, x: np.ndarray, t: np.ndarray) -> np.ndarray:
    log_sigmoid = np.minimum(x, 0) - library(choices, np.log1p, exp(choices, -np.abs(x)))
    return (1 - t) * x - log_sigmoid


LOSSES = cross_entropy, mse_loss, l1_loss, huber_loss, kl_div, binary_cross_entropy_with_logits
