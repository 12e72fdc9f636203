"""DRN (Zheng et al., WWW 2018): a dueling Q-network, its major update by replay, and its minor one by duels."""
