"""Balance a pole on a cart with proximal policy optimisation (Schulman et al., 2017)."""

import argparse

import numpy as np

import cntk as C

CARTS, HORIZON, LONGEST = 16, 128, 200
DISCOUNT, TRACE, CLIP = 0.98, 0.95, 0.2


class Carts:
    """Carts side by side. A state is position, speed, the pole's angle and its rate of turn."""

    def __init__(self, random):
        self.random, self.ages, self.lives = random, np.zeros(CARTS), []
        self.state = self.fresh()

    def fresh(self):
        return self.random.uniform(-0.05, 0.05, (CARTS, 4)).astype(np.float32)

    def step(self, actions):
        """Push each cart left or right for 20 ms. Returns which episodes have ended."""
        _, speed, angle, turn = self.state.T
        sin, cos = np.sin(angle), np.cos(angle)
        push = (np.where(actions, 10, -10) + 0.05 * turn**2 * sin) / 1.1
        swing = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        rates = np.stack([speed, push - 0.05 * swing * cos / 1.1, turn, swing], axis=1)
        state = self.state + 0.02 * rates
        self.ages += 1
        ended = (abs(state[:, 0]) > 2.4) | (abs(state[:, 2]) > 0.21) | (self.ages == LONGEST)
        self.lives.extend(self.ages[ended])
        self.ages[ended] = 0
        self.state = np.where(ended[:, None], self.fresh(), state).astype(np.float32)
        return ended


def play(carts, policy, critic):
    """Rows of states, actions, their probabilities, advantages and returns."""
    steps = []
    for _ in range(HORIZON):
        state = carts.state
        odds = policy.eval(state)
        actions = (carts.random.uniform(size=CARTS) < odds[:, 1]).astype(int)
        steps.append((state, np.eye(2)[actions], odds[range(CARTS), actions], carts.step(actions)))
    states, actions, odds, ended = map(np.array, zip(*steps))
    values = critic.eval(np.vstack(list(states) + [carts.state])).reshape(-1, CARTS)
    advantages = np.zeros_like(values)
    for t in reversed(range(HORIZON)):
        future = DISCOUNT * ~ended[t] * (values[t + 1] + TRACE * advantages[t + 1])
        advantages[t] = (1 - DISCOUNT) + future - values[t]
    returns, advantages = (advantages + values)[:-1], advantages[:-1]
    advantages = (advantages - advantages.mean()) / advantages.std()
    columns = states, actions, odds, advantages, returns
    return [np.float32(column).reshape(HORIZON * CARTS, -1) for column in columns]


def network(outputs):
    hidden = C.layers.For(range(2), lambda: C.layers.Dense(32, activation=C.tanh))
    return hidden >> C.layers.Dense(outputs, init=C.glorot_uniform(0.1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=20)
    args = parser.parse_args()

    inputs = [C.input_variable(size) for size in (4, 2, 1, 1, 1)]
    state, action, old_odds, advantage, target = inputs
    policy, critic = C.softmax(network(2)(state)), network(1)(state)
    ratio = C.reduce_sum(policy * action) / old_odds
    gain = C.element_min(ratio * advantage, C.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
    loss = C.squared_error(critic, target) - gain
    learner = C.adam(loss.parameters, C.learning_parameter_schedule_per_sample(0.002), 0.9)
    trainer = C.Trainer(None, (loss, None), learner)

    carts = Carts(np.random.RandomState(0))
    for epoch in range(args.epochs):
        columns = play(carts, policy, critic)
        for _ in range(4):
            for rows in carts.random.permutation(HORIZON * CARTS).reshape(-1, 128):
                trainer.train_minibatch({x: column[rows] for x, column in zip(inputs, columns)})
        life = np.mean(carts.lives[-20:])
        print("Epoch %d: the pole stays up for %.0f of %d steps" % (epoch + 1, life, LONGEST))
    return life / LONGEST


if __name__ == "__main__":
    main()
