"""Solutions. After the notebook's last cell, run `%run -i solutions/7_messy_table.py`."""

whole = truth.drop(columns="patient")

# Exercise 1
# The gaps now depend on the missing value itself, so the model overstates high pressure. Tablets
# give the pressure away and repair part of the harm. Without them, it is worse.
biased = whole.copy()
is_normal = whole["pressure"] == "normal"
biased["pressure"] = whole["pressure"].mask(rng.random(n) < np.where(is_normal, 0.7, 0.1))
high = [
    mt.ChowLiuTree(numbers="smooth").fit(rows).query("pressure").get_value(pressure="high")
    for rows in (biased, biased.drop(columns=["tablets", "dizzy"]))
]
assert estimates["the truth"] + 0.02 < high[0] < high[1]
print(f"truth {estimates['the truth']:.2f}, model {high[0]:.2f}, without tablets {high[1]:.2f}")

# Exercise 2
# Hardly either. Both give the mean age of such patients, and the other cells say too little of
# it for fine states to help.
lost = rng.random(n) < 0.1
holed, errors = whole.assign(age=whole["age"].mask(lost)), {}
for numbers in "binned", "smooth":
    guessed = mt.ChowLiuTree(numbers=numbers, n_bins=5).fit(holed).impute(holed)["age"]
    errors[numbers] = np.sqrt(((guessed - whole["age"])[lost] ** 2).mean())
assert abs(errors["smooth"] - errors["binned"]) < 0.5
print(pd.Series(errors).round(1).to_frame("root mean square error, in years"))

# Exercise 3
# An unknown label scores below the rarest known one, so the score falls. But rare and right rows
# score low too. `outliers` tells them apart, and names the cell.
typo = table.copy()
typo.loc[0, "work"] = "employde"
assert model.score_samples(typo)[0] < model.score_samples(table)[0]
assert 0 in model.outliers(typo).index[:5]

# Exercise 4
# More than three. With no edge between the two similar questions, only further groups can explain
# why their answers agree.
edgeless = {"edge_penalty": np.inf, "numbers": "smooth", "n_init": 2, "random_state": 0}
bic = pd.Series({k: mt.TreeMixture(k, **edgeless).fit(answers).bic(answers) for k in range(3, 7)})
assert bic.idxmin() > 3 and bic.min() > groups.bic(answers)
print(bic.round())
